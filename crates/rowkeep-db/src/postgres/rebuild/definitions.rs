//! The indexes and foreign keys that can be taken off a table, each with the statements that remove and restore it.
//!
//! The others stay on. An index on an expression, for one, may refuse a row in a way that no screen can foresee.

use rowkeep_core::{Result, TableName};

use crate::driver::Row;
use crate::postgres::Postgres;
use crate::postgres::catalogue::ask;

#[derive(Clone, PartialEq)]
pub struct Removable {
    pub name: String,
    pub kind: Kind,
    /// The numbers of an index's columns.
    pub columns: Vec<i64>,
    pub removal: String,
    /// With its comments, its tablespace and all else that a removal loses.
    pub restoration: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Index,
    UniqueIndex,
    ForeignKey,
}

/// They are restored in the order of their OIDs, since that is the order in which the server tries them on a row.
/// A view that groups by a primary key depends on it, and so keeps it on.
const INDEXES: &str = "
    SELECT c.relname,
        CASE WHEN k.oid IS NULL THEN format('DROP INDEX %s;', indexrelid::regclass)
             ELSE format('ALTER TABLE %s DROP CONSTRAINT %I;', indrelid::regclass, conname) END,
        concat(
            format('SET LOCAL default_tablespace = %L; %s;', coalesce(spcname, ''), pg_get_indexdef(indexrelid)),
            CASE WHEN k.oid IS NOT NULL THEN format('ALTER TABLE %s ADD CONSTRAINT %I %s USING INDEX %I;',
                indrelid::regclass, conname, CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, c.relname) END,
            format('COMMENT ON INDEX %s IS ', indexrelid::regclass) || quote_literal(obj_description(c.oid, 'pg_class')) || ';',
            format('COMMENT ON CONSTRAINT %I ON %s IS ', coalesce(conname, ''), indrelid::regclass)
                || quote_literal(obj_description(k.oid, 'pg_constraint')) || ';',
            CASE WHEN indisclustered THEN format('ALTER TABLE %s CLUSTER ON %I;', indrelid::regclass, c.relname) END,
            CASE WHEN indisreplident
                THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I;', indrelid::regclass, c.relname) END),
        indisunique, indkey::text
    FROM pg_index i JOIN pg_class c ON c.oid = indexrelid LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace
        LEFT JOIN pg_constraint k ON conindid = indexrelid AND conrelid = indrelid AND contype IN ('p', 'u')
    WHERE indrelid = $1::regclass AND indisvalid AND indimmediate AND indexprs IS NULL AND NOT indisexclusion
        AND (NOT indisunique OR (
            indpred IS NULL AND to_jsonb(i) ->> 'indnullsnotdistinct' IS DISTINCT FROM 'true'
            AND NOT EXISTS (SELECT FROM pg_opclass WHERE oid = ANY (indclass) AND NOT opcdefault)
            AND NOT EXISTS (SELECT FROM pg_collation WHERE oid = ANY (indcollation) AND NOT collisdeterministic)))
        AND NOT EXISTS (
            SELECT FROM pg_depend WHERE deptype = 'n'
                AND (refclassid, refobjid) IN (('pg_class'::regclass, c.oid), ('pg_constraint'::regclass, k.oid)))
        AND NOT EXISTS (
            SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('e', 'x'))
    ORDER BY indexrelid";

/// Restoring one must check every row, so that nothing rests on the screen alone. One that is NOT VALID would not.
const FOREIGN_KEYS: &str = "
    SELECT conname, format('ALTER TABLE %s DROP CONSTRAINT %I;', conrelid::regclass, conname),
        concat(
            format('ALTER TABLE %s ADD CONSTRAINT %I %s;', conrelid::regclass, conname, pg_get_constraintdef(k.oid)),
            format('COMMENT ON CONSTRAINT %I ON %s IS ', conname, conrelid::regclass)
                || quote_literal(obj_description(k.oid, 'pg_constraint')) || ';')
    FROM pg_constraint k JOIN pg_class p ON p.oid = confrelid
    WHERE conrelid = $1::regclass AND contype = 'f' AND convalidated AND p.relkind = 'r'
        AND has_table_privilege(confrelid, 'REFERENCES')
        AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgconstraint = k.oid AND tgenabled <> 'O')
    ORDER BY k.oid";

pub fn read(db: &mut Postgres, table: &TableName) -> Result<Vec<Removable>> {
    let definition = |row: &Row, kind| Removable {
        name: row.text(0).into(),
        kind,
        columns: row.text(4).split(' ').filter_map(|number| number.parse().ok()).collect(),
        removal: row.text(1).into(),
        restoration: row.text(2).into(),
    };
    db.without_search_path(|db| {
        let indexes = ask(db, table, INDEXES)?;
        let indexes =
            indexes.iter().map(|row| definition(row, if row.flag(3) { Kind::UniqueIndex } else { Kind::Index }));
        Ok(indexes.chain(ask(db, table, FOREIGN_KEYS)?.iter().map(|row| definition(row, Kind::ForeignKey))).collect())
    })
}
