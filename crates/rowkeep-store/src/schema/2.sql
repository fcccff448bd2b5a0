DROP TRIGGER count_changed_reject;
DROP TRIGGER count_dropped_reject;
DROP INDEX reject_groups;
DROP INDEX replayed_rejects;
ALTER TABLE rejects RENAME TO first_rejects;
ALTER TABLE replayed RENAME TO first_replayed;

-- The key is the run's number and the reject's id in one integer, so that adding rejects only appends.
-- A row has what rejects are chosen by. All else is in a line of its block.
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
-- Lines of JSON, compressed together by Zstandard. An id is never used again, so a reader may keep a block.
CREATE TABLE reject_blocks (
    id    INTEGER PRIMARY KEY AUTOINCREMENT,
    run   INTEGER NOT NULL,
    lines BLOB NOT NULL
);
CREATE INDEX blocks_by_run ON reject_blocks (run);
-- How the rejects of a stage can be replayed. The runs of version 1 have none.
CREATE TABLE lineages (
    run     INTEGER NOT NULL,
    stage   INTEGER NOT NULL,
    lineage TEXT NOT NULL,
    PRIMARY KEY (run, stage)
);
-- What has happened to rejects since their runs. The rejects of one row share the history of the first of them.
CREATE TABLE history (
    version  INTEGER PRIMARY KEY AUTOINCREMENT,
    reject   INTEGER NOT NULL,
    -- A trial counts only for the replay that brought it, such as a dry run.
    is_trial INTEGER NOT NULL DEFAULT 0,
    event    TEXT NOT NULL
);
CREATE INDEX history_by_reject ON history (reject);
CREATE INDEX trials ON history (reject) WHERE is_trial;
-- The rejects that each row of a replay stands for, until what the replay did is in their histories.
CREATE TABLE replayed (
    run       INTEGER NOT NULL,
    row       INTEGER NOT NULL,
    reject    INTEGER NOT NULL,
    treatment TEXT NOT NULL,
    outcome   TEXT,
    PRIMARY KEY (run, row, reject)
) WITHOUT ROWID;
-- With a length, which is that of the plain text, `text` is compressed by Zstandard.
ALTER TABLE appends ADD COLUMN length INTEGER;
