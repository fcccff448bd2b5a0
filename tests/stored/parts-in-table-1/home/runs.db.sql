PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE runs (
    number  INTEGER PRIMARY KEY AUTOINCREMENT,
    title   TEXT NOT NULL,
    job     TEXT NOT NULL,
    run_key TEXT,
    replay_of INTEGER,
    -- For a session, the run of its workflow.
    part_of INTEGER,
    status  TEXT NOT NULL,
    error   TEXT,
    started TEXT NOT NULL,
    ended   TEXT,
    ledger  TEXT NOT NULL,
    details TEXT NOT NULL,
    recovery TEXT NOT NULL,
    -- SQLite skips a write that changes nothing, and with it the flush that a save may be meant to cause.
    saves   INTEGER NOT NULL DEFAULT 0
, saved_at INTEGER);
INSERT INTO runs VALUES(1,'load in.csv into t','t',NULL,NULL,NULL,'failed',replace('--abort-after 1 was reached at in.csv:22\nThe parts commit on their own, so a truncation stays, and so do the rows of each part that finished.','\n',char(10)),'2027-01-02T08:08:02.70475729Z','2027-01-02T08:08:03.671296616Z','{"rows":{"read":21,"applied":14,"rejected":1,"filtered":0,"rolled_back":6,"truncated":0},"causes":{"duplicate-key":1},"stages":[{"name":"input","kind":"source","in":21,"out":21,"rejected":0,"filtered":0,"truncated":0},{"name":"t","kind":"target","in":21,"out":20,"rejected":1,"filtered":0,"truncated":0}]}','{"job":"t","edges":[{"from":0,"to":1,"carries_rejects":false}],"bad_files":["@HERE@/home/BadFiles/t.bad"],"columns":[["id","amount"],["id","amount"]],"inferred":[],"warnings":[],"hints":[],"files":["@HERE@/home/BadFiles/t.bad"],"redaction":[],"dry_run":false,"resumable":true,"workflow":null,"workflow_file":null,"tables":[{"name":"t","is_emptied":false,"is_updated":false}],"task":null,"started_by":"ada"}','{"id":"602b9339711174ea6ac0963eb2ee7783","commits":1,"pending":0,"committing":false,"checkpoint":null,"logged":0,"settled":false,"spool":null}',6,1798877283671445);
CREATE TABLE tasks (
    run      INTEGER NOT NULL,
    position INTEGER NOT NULL,
    state    TEXT NOT NULL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
CREATE TABLE recipes (
    run    INTEGER PRIMARY KEY,
    recipe TEXT NOT NULL
);
INSERT INTO recipes VALUES(1,'{"request":{"title":"load in.csv into t","job":{"version":1,"repository":null,"folder":null,"params":{},"connections":{"destination":"@DB@"},"mail":{"url":null,"from":null},"emails":{},"mappings":{"load":{"unsupported":null,"sources":{"input":{"file":["in.csv"],"file_list":null,"command":null,"files_from_command":null,"folder":null,"connection":null,"schema":null,"table":null,"where":null,"query":null,"split_key":null,"columns":null,"pick":null,"pre_sql":null,"post_sql":null,"file_name_column":null,"format":null,"dialect":null,"delimiter":null,"delimiters":[],"merge_delimiters":false,"quote":null,"escape":null,"keep_escape":false,"multiline":null,"ragged":false,"empty_is_null":null,"keep_empty_rows":false,"sheet":null,"records":null,"copybook":null,"record_length":null,"gap":null,"lines":null,"widths":"bytes","strip_blanks":null,"null_character":null,"null_repeats":false,"on_overlap_error":null,"skip":null,"skip_footer":null,"trim":false,"no_header":false,"null":null,"encoding":null,"max_record":null,"date_format":[],"decimal":null,"thousands":null,"currency":null,"percent":null,"time_zone":null,"missing_keys":null,"rename":{},"ignore_extra":false,"errors":null,"reject_link":null}},"steps":{},"targets":{"t":{"from":"input","connection":"destination","schema":null,"table":"t","file":null,"command":null,"columns":null,"format":null,"delimiter":null,"quote":null,"quoting":"needed","header":null,"header_prefix":null,"header_command":null,"footer_command":null,"null":null,"null_character":null,"null_repeats":false,"date_format":null,"decimal":null,"thousands":null,"encoding":null,"line_end":null,"record_length":null,"append":false,"make_folder":false,"only":[],"map":{},"create":false,"ignore_extra":false,"all_columns":false,"mode":null,"key":[],"insert":null,"update":"update","delete":null,"no_match":"reject","truncate":"false","rebuild":false,"min_rows":null,"pre_sql":null,"post_sql":null,"bad_file":null,"errors":null,"reject_link":null}},"errors":{"policy":null,"rounding":null,"abort_after":1,"abort_per_stage":null,"abort_percent":null,"abort_percent_from":null,"error_log":null,"error_log_file":null,"error_log_prefix":null,"error_log_connection":null,"redact":[]},"commit":{"every":null,"at_end":null,"rollback_on_errors":false,"checkpoint_table":null},"parallel":{"jobs":2,"engine":null,"master":null,"split":null},"params":{},"variables":{},"date_format":null,"load_order":[],"high_precision":null,"memory":null}},"workflows":{}},"mapping":"load","folder":"@HERE@","dry_run":false,"run_key":null,"file":null,"settings":[],"aliases":[],"warnings":[],"within":null},"pins":{"sources":{"input":{"fields":[{"name":"id","data_type":"text"},{"name":"amount","data_type":"text"}],"spellings":[{"decimal":null,"mask":null},{"decimal":null,"mask":null}],"headers":[{"file":"in.csv","delimiter":",","names":["id","amount"]}],"files":["in.csv"],"laid_out":null,"share":null,"needs":{"takes_any_column":false,"updates":false,"types":[],"bit_fields":[],"quotes_strings":false,"decimal_commas":null,"folder_columns":[]}}},"columns":{},"started":1798877282677076,"start_values":{},"edition":"second","parents":{}},"inputs":[{"path":"@HERE@/in.csv","size":117,"hash":"b85835b261655c140e2359710b2f2e75","modified":null}],"checkpoints":[{"connection":"destination","table":"rowkeep_checkpoints","key":"run:602b9339711174ea6ac0963eb2ee7783"}],"refills":[],"replayed":null,"sequences":[],"error_tables":null,"is_gathered":true,"gathering":{"id":"602b9339711174ea6ac0963eb2ee7783","connection":"destination","folder":null}}');
CREATE TABLE reject_counts (
    run   INTEGER NOT NULL,
    stage INTEGER NOT NULL,
    cause TEXT NOT NULL,
    field TEXT NOT NULL,
    total INTEGER NOT NULL,
    open  INTEGER NOT NULL,
    PRIMARY KEY (run, stage, cause, field)
) WITHOUT ROWID;
INSERT INTO reject_counts VALUES(1,1,'duplicate-key','id',1,1);
CREATE TABLE mails (
    run  INTEGER NOT NULL,
    mail TEXT NOT NULL
);
CREATE TABLE schedules (
    file     TEXT NOT NULL,
    workflow TEXT NOT NULL,
    second   INTEGER NOT NULL,
    PRIMARY KEY (file, workflow)
) WITHOUT ROWID;
CREATE TABLE saved (
    job   TEXT NOT NULL,
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    run   INTEGER,
    PRIMARY KEY (job, name)
);
CREATE TABLE appends (
    id            INTEGER PRIMARY KEY,
    run           INTEGER NOT NULL,
    commit_number INTEGER NOT NULL,
    path          TEXT NOT NULL,
    subjects      TEXT NOT NULL,
    text          BLOB NOT NULL
, length INTEGER);
CREATE TABLE started_appends (
    append      INTEGER PRIMARY KEY,
    start       INTEGER NOT NULL,
    provisional INTEGER NOT NULL
);
CREATE TABLE published (
    run    INTEGER NOT NULL,
    path   TEXT NOT NULL,
    start  INTEGER NOT NULL,
    length INTEGER NOT NULL,
    hash   INTEGER NOT NULL
);
INSERT INTO published VALUES(1,'@HERE@/home/BadFiles/t.bad',0,13,7268571635298310443);
CREATE TABLE shown (
    run      INTEGER NOT NULL,
    path     TEXT NOT NULL,
    subjects TEXT NOT NULL
);
INSERT INTO shown VALUES(1,'@HERE@/home/BadFiles/t.bad','[1376257]');
CREATE TABLE rejects (
    key     INTEGER PRIMARY KEY,
    state   TEXT NOT NULL,
    stage   INTEGER NOT NULL,
    cause   TEXT NOT NULL,
    field   TEXT,
    row     INTEGER NOT NULL,
    block   INTEGER NOT NULL,
    line    INTEGER NOT NULL,
    -- For a row that a replay refused again, the key of the reject that it repeats and whose state it shares.
    copy_of INTEGER
);
INSERT INTO rejects VALUES(68719476737,'open',1,'duplicate-key','id',21,1,0,NULL);
CREATE TABLE reject_blocks (
    id    INTEGER PRIMARY KEY AUTOINCREMENT,
    run   INTEGER NOT NULL,
    lines BLOB NOT NULL
);
INSERT INTO reject_blocks VALUES(1,1,X'28b52ffd20d2dd0400b24b231e7027ce18306cb4d4021b812fa355eed2d0a1aa170c6a0bd06926aa2a401100c9ee63987c1ce3c60826892f3cb91c08dc05e498aac635c62c94ef40d9432d9d5a461d849e5c90816a2d0de3840182519c4ec5389d6f9533aee8696678cbacf1279780746ae91e9e723adb536b0482898f038dd34ac3ac6cc6a24827d31d77da12607a3a570b46e0aec9c6742403005605dd0817d0be6614');
CREATE TABLE lineages (
    run     INTEGER NOT NULL,
    stage   INTEGER NOT NULL,
    lineage TEXT NOT NULL,
    PRIMARY KEY (run, stage)
);
INSERT INTO lineages VALUES(1,1,'{"obstacle":null,"keyed_target":null,"ways":[{"anchor":{"stage":"source input","outlet":0},"columns":[{"name":"id","birth":{"stage":"source input","column":0},"entering":0,"is_derived":false,"used_by":null},{"name":"amount","birth":{"stage":"source input","column":1},"entering":1,"is_derived":false,"used_by":null}],"is_complete":true,"forks":false,"relating_sink":null},{"anchor":null,"columns":[{"name":"id","birth":{"stage":"source input","column":0},"entering":0,"is_derived":false,"used_by":null},{"name":"amount","birth":{"stage":"source input","column":1},"entering":1,"is_derived":false,"used_by":null}],"is_complete":false,"forks":false,"relating_sink":null}]}');
CREATE TABLE history (
    version  INTEGER PRIMARY KEY AUTOINCREMENT,
    reject   INTEGER NOT NULL,
    -- A trial counts only for the replay that brought it, such as a dry run.
    is_trial INTEGER NOT NULL DEFAULT 0,
    event    TEXT NOT NULL
);
CREATE TABLE replayed (
    run       INTEGER NOT NULL,
    row       INTEGER NOT NULL,
    reject    INTEGER NOT NULL,
    treatment TEXT NOT NULL,
    outcome   TEXT,
    PRIMARY KEY (run, row, reject)
) WITHOUT ROWID;
CREATE TABLE failed_starts (
    job        TEXT NOT NULL,
    time       INTEGER NOT NULL,
    status     TEXT NOT NULL,
    title      TEXT NOT NULL,
    error      TEXT NOT NULL,
    started_by TEXT,
    -- The real path of its job file, if it has one.
    file       TEXT
);
CREATE TABLE known_schedules (
    file      TEXT NOT NULL,
    workflow  TEXT NOT NULL,
    cron      TEXT NOT NULL,
    time_zone TEXT,
    since     INTEGER NOT NULL,
    PRIMARY KEY (file, workflow)
) WITHOUT ROWID;
CREATE TABLE rejecting_runs (
    run     INTEGER PRIMARY KEY,
    whole   INTEGER NOT NULL,
    job     TEXT NOT NULL,
    is_open INTEGER NOT NULL
);
INSERT INTO rejecting_runs VALUES(1,1,'t',1);
CREATE TABLE written_tables (
    name       TEXT NOT NULL,
    run        INTEGER NOT NULL,
    is_emptied INTEGER NOT NULL,
    PRIMARY KEY (name, run)
) WITHOUT ROWID;
INSERT INTO written_tables VALUES('t',1,0);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('runs',1);
INSERT INTO sqlite_sequence VALUES('reject_blocks',1);
CREATE INDEX sessions ON runs (part_of);
CREATE INDEX replays ON runs (replay_of);
CREATE INDEX runs_by_job ON runs (part_of, job);
CREATE INDEX runs_by_status ON runs (part_of, status);
CREATE INDEX runs_by_job_and_status ON runs (part_of, job, status);
CREATE INDEX mails_by_run ON mails (run);
CREATE INDEX published_by_run ON published (run, path);
CREATE INDEX reject_groups ON rejects (stage, cause, field);
CREATE INDEX reject_copies ON rejects (copy_of) WHERE copy_of NOT NULL;
CREATE TRIGGER count_changed_reject AFTER UPDATE OF state ON rejects BEGIN
    UPDATE reject_counts SET open = open + (new.state = 'open') - (old.state = 'open')
    WHERE run = old.key >> 36 AND stage = old.stage AND cause = old.cause AND field = coalesce(old.field, '');
END;
CREATE TRIGGER count_dropped_reject AFTER DELETE ON rejects BEGIN
    UPDATE reject_counts SET total = total - 1, open = open - (old.state = 'open')
    WHERE run = old.key >> 36 AND stage = old.stage AND cause = old.cause AND field = coalesce(old.field, '');
END;
CREATE INDEX blocks_by_run ON reject_blocks (run);
CREATE INDEX history_by_reject ON history (reject);
CREATE INDEX trials ON history (reject) WHERE is_trial;
CREATE INDEX failed_starts_by_time ON failed_starts (time);
CREATE INDEX failed_starts_by_job ON failed_starts (job, time);
CREATE INDEX runs_and_sessions_by_job ON runs (job);
CREATE VIEW rejecting_runs_now AS
SELECT own.number AS run, whole.number AS whole, whole.job AS job,
    whole.replay_of IS NULL AND own.details ->> 'dry_run' IS NOT 1
        AND EXISTS (SELECT 1 FROM reject_counts WHERE run = own.number AND open > 0) AS is_open
FROM runs AS own
LEFT JOIN runs AS parent ON parent.number = own.part_of
JOIN runs AS whole ON whole.number = coalesce(parent.part_of, own.part_of, own.number)
WHERE EXISTS (SELECT 1 FROM reject_counts WHERE run = own.number AND total > 0);
CREATE INDEX rejecting_wholes ON rejecting_runs (whole);
CREATE INDEX rejecting_wholes_by_job ON rejecting_runs (job, whole);
CREATE INDEX open_wholes ON rejecting_runs (is_open, whole);
CREATE INDEX open_wholes_by_job ON rejecting_runs (is_open, job, whole);
CREATE TRIGGER note_new_group AFTER INSERT ON reject_counts BEGIN
    DELETE FROM rejecting_runs WHERE run = new.run;
    INSERT INTO rejecting_runs SELECT * FROM rejecting_runs_now WHERE run = new.run;
END;
CREATE TRIGGER note_changed_group AFTER UPDATE ON reject_counts
WHEN (old.open > 0) <> (new.open > 0) OR (old.total > 0) <> (new.total > 0) BEGIN
    DELETE FROM rejecting_runs WHERE run = new.run;
    INSERT INTO rejecting_runs SELECT * FROM rejecting_runs_now WHERE run = new.run;
END;
CREATE TRIGGER note_dropped_group AFTER DELETE ON reject_counts BEGIN
    DELETE FROM rejecting_runs WHERE run = old.run;
    INSERT INTO rejecting_runs SELECT * FROM rejecting_runs_now WHERE run = old.run;
END;
CREATE INDEX emptied_tables ON written_tables (name, run) WHERE is_emptied;
CREATE INDEX written_tables_by_run ON written_tables (run);
COMMIT;
PRAGMA user_version = 3;
