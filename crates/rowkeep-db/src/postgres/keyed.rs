//! What the catalogues say about finding and changing a table's rows by a key.

use rowkeep_core::{Operation, Result, bail};

use super::Postgres;
use super::catalogue::ask;
use super::target::Facts;
use crate::driver::Row;

pub struct Keyed {
    /// See [`crate::shape::Traits::keys_are_independent`].
    pub independent: bool,
    /// An index leads straight to a key's rows.
    pub indexed: bool,
    /// A statement's count may leave out rows that it found.
    pub hides_matches: bool,
    pub has_statement_triggers: bool,
    pub may_delete: bool,
}

/// `reached` are the tables whose rows a delete may remove or change. A row that a delete reaches on two ways, or
/// that a trigger sees, makes the order of deletes matter. The events are bits of `tgtype`.
const BEHAVIOUR: &str = "
    , own_triggers AS (SELECT * FROM pg_trigger WHERE NOT tgisinternal AND tgenabled <> 'D'),
    reached AS (
        WITH RECURSIVE reached(oid) AS (
            TABLE tree UNION SELECT conrelid FROM pg_constraint JOIN reached ON confrelid = reached.oid
            WHERE confdeltype NOT IN ('a', 'r'))
        TABLE reached)
    SELECT relkind NOT IN ('r', 'p') OR (relkind = 'r' AND relhassubclass)
            OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = target.oid)
            OR EXISTS (SELECT FROM own_triggers WHERE tgrelid IN (TABLE tree) AND tgtype & 1 = 1 AND tgtype & {events} > 0),
        row_security_active(target.oid)
            OR EXISTS (SELECT FROM pg_constraint WHERE conrelid IN (TABLE tree) AND confrelid IN (TABLE tree)),
        EXISTS (TABLE reached EXCEPT TABLE tree) AND (
            EXISTS (SELECT FROM own_triggers WHERE tgrelid IN (TABLE reached EXCEPT TABLE tree))
            OR EXISTS (SELECT FROM pg_constraint WHERE confrelid IN (TABLE reached) AND conparentid = 0
                       GROUP BY conrelid HAVING count(*) > 1 OR conrelid IN (TABLE tree))),
        EXISTS (SELECT FROM own_triggers WHERE tgrelid = target.oid AND tgtype & 1 = 0),
        has_table_privilege(target.oid, 'DELETE')
    FROM target";

/// A row for each key column of each index.
const INDEXES: &str = "
    SELECT indexrelid::text, indisunique OR indisexclusion,
        indisunique AND to_jsonb(i) ->> 'indnullsnotdistinct' IS DISTINCT FROM 'true',
        indrelid = $1::regclass AND indisvalid AND indpred IS NULL AND amname IN ('btree', 'hash'),
        indexprs IS NULL AND indpred IS NULL, attname,
        attcollation = indcollation[part] AND (opcdefault OR opcname LIKE '%pattern_ops')
    FROM pg_index i CROSS JOIN generate_series(0, indnkeyatts - 1) AS part
        JOIN pg_opclass o ON o.oid = indclass[part] JOIN pg_am m ON m.oid = opcmethod
        LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[part]
    WHERE indrelid IN (TABLE tree) ORDER BY 1, part";

struct Index<'a> {
    constrains: bool,
    /// Unique, with NULLs distinct.
    unique: bool,
    searchable: bool,
    /// Without expressions and a predicate.
    only_columns: bool,
    /// Each column's name, and whether the index compares it as `=` does.
    parts: Vec<(&'a str, bool)>,
}

pub fn read(db: &mut Postgres, facts: &Facts) -> Result<Keyed> {
    let shape = &facts.shape;
    let updates = shape.does(Operation::Update);
    let deletes = shape.does(Operation::Delete);
    // An update that moves a row to another partition fires the triggers of a delete and an insert.
    let events = if updates || shape.may_insert() { "(4 | 8 | 16)" } else { "8" };
    let Some(row) = ask(db, &shape.table, &BEHAVIOUR.replace("{events}", events))?.pop() else {
        bail!("the table no longer exists")
    };
    let runs_code = row.flag(0);
    let rows_see_each_other = row.flag(1);
    let cascades_meet = row.flag(2);
    let key = shape.key_names();
    let parts = ask(db, &shape.table, INDEXES)?;
    let indexes: Vec<_> = parts.chunk_by(|one, next| one.text(0) == next.text(0)).map(Index::new).collect();
    let stores = updates || shape.may_insert();
    let independent = !(runs_code || rows_see_each_other || (deletes && cascades_meet))
        && shape.key.iter().all(|&place| facts.sent[place].has_plain_equality)
        && !(stores && indexes.iter().any(|index| index.binds_keys_together(&key, facts)));
    Ok(Keyed {
        independent,
        indexed: indexes.iter().any(|index| index.finds(&key)),
        hides_matches: runs_code,
        has_statement_triggers: row.flag(3),
        may_delete: row.flag(4),
    })
}

impl<'a> Index<'a> {
    fn new(rows: &'a [Row]) -> Index<'a> {
        let [constrains, unique, searchable, only_columns] = [1, 2, 3, 4].map(|column| rows[0].flag(column));
        let parts = rows.iter().map(|row| (row.text(5), row.flag(6))).collect();
        Index { constrains, unique, searchable, only_columns, parts }
    }

    fn finds(&self, key: &[String]) -> bool {
        let in_key = |(name, as_equals): &&(&str, bool)| *as_equals && key.iter().any(|column| column == name);
        let leading = self.parts.iter().take_while(in_key).count();
        self.searchable && (leading >= key.len() || (self.unique && leading == self.parts.len()))
    }

    /// Whether rows with different keys may collide in it.
    fn binds_keys_together(&self, key: &[String], facts: &Facts) -> bool {
        let holds_key = self.unique && key.iter().all(|name| self.parts.contains(&(name, true)));
        let is_left_alone = |(name, _): &(&str, bool)| {
            facts.unsent.iter().any(|attribute| attribute.column.name == *name && !attribute.column.generated)
        };
        self.constrains && !holds_key && !(self.only_columns && self.parts.iter().all(is_left_alone))
    }
}
