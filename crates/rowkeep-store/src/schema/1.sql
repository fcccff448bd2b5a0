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
);
CREATE INDEX sessions ON runs (part_of);
CREATE INDEX replays ON runs (replay_of);
CREATE INDEX runs_by_job ON runs (part_of, job);
CREATE INDEX runs_by_status ON runs (part_of, status);
CREATE INDEX runs_by_job_and_status ON runs (part_of, job, status);
-- A workflow's tasks. Position 0 is the workflow itself.
CREATE TABLE tasks (
    run      INTEGER NOT NULL,
    position INTEGER NOT NULL,
    state    TEXT NOT NULL,
    PRIMARY KEY (run, position)
) WITHOUT ROWID;
-- What it takes to run it again. It is written once, so it stands apart from the counts.
CREATE TABLE recipes (
    run    INTEGER PRIMARY KEY,
    recipe TEXT NOT NULL
);
-- The key is the run's number and the reject's id in one integer, so that adding rejects only appends.
CREATE TABLE rejects (
    key       INTEGER PRIMARY KEY,
    state     TEXT NOT NULL,
    stage     INTEGER NOT NULL,
    cause     TEXT NOT NULL,
    field     TEXT,
    row       INTEGER NOT NULL,
    operation TEXT NOT NULL,
    file      TEXT,
    line      INTEGER,
    faults    TEXT NOT NULL,
    record    BLOB NOT NULL,
    cells     TEXT
);
CREATE INDEX reject_groups ON rejects (stage, cause, field);
-- `field` is empty for faults of the whole row. New rejects are counted by the batch, since a trigger is slow.
CREATE TABLE reject_counts (
    run   INTEGER NOT NULL,
    stage INTEGER NOT NULL,
    cause TEXT NOT NULL,
    field TEXT NOT NULL,
    total INTEGER NOT NULL,
    open  INTEGER NOT NULL,
    PRIMARY KEY (run, stage, cause, field)
) WITHOUT ROWID;
CREATE TRIGGER count_changed_reject AFTER UPDATE OF state ON rejects BEGIN
    UPDATE reject_counts SET open = open + (new.state = 'open') - (old.state = 'open')
    WHERE run = old.key >> 36 AND stage = old.stage AND cause = old.cause AND field = coalesce(old.field, '');
END;
CREATE TRIGGER count_dropped_reject AFTER DELETE ON rejects BEGIN
    UPDATE reject_counts SET total = total - 1, open = open - (old.state = 'open')
    WHERE run = old.key >> 36 AND stage = old.stage AND cause = old.cause AND field = coalesce(old.field, '');
END;
CREATE TABLE mails (
    run  INTEGER NOT NULL,
    mail TEXT NOT NULL
);
CREATE INDEX mails_by_run ON mails (run);
-- The last time, in seconds since 1970, for which a workflow was started by its schedule.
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
-- For each row of a replay, the first reject that it stands for. A row that has `branched` got past that
-- reject's stage and into a target or several stages, so its new rejects are not copies of the first.
CREATE TABLE replayed (
    run    INTEGER NOT NULL,
    row    INTEGER NOT NULL,
    reject INTEGER NOT NULL,
    branched INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (run, row)
) WITHOUT ROWID;
CREATE INDEX replayed_rejects ON replayed (reject);
-- Text that is to be added to a file once the run has made its commit with this number.
CREATE TABLE appends (
    id            INTEGER PRIMARY KEY,
    run           INTEGER NOT NULL,
    commit_number INTEGER NOT NULL,
    path          TEXT NOT NULL,
    subjects      TEXT NOT NULL,
    text          BLOB NOT NULL
);
-- `start` is where in the file the text goes, from the moment that writing it may have begun.
CREATE TABLE started_appends (
    append      INTEGER PRIMARY KEY,
    start       INTEGER NOT NULL,
    provisional INTEGER NOT NULL
);
-- Where a run's text stands in a file that runs share. `hash` is its XXH3.
CREATE TABLE published (
    run    INTEGER NOT NULL,
    path   TEXT NOT NULL,
    start  INTEGER NOT NULL,
    length INTEGER NOT NULL,
    hash   INTEGER NOT NULL
);
CREATE INDEX published_by_run ON published (run, path);
-- What a file says about rows that were rolled back, so that a resume doesn't say it again.
CREATE TABLE shown (
    run      INTEGER NOT NULL,
    path     TEXT NOT NULL,
    subjects TEXT NOT NULL
);
