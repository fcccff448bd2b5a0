//! The SQL that tries one constraint on a batch.
//!
//! Each statement reads `candidates`, which has the table's column names, and gives two arrays: the places of rows,
//! and a number for each that [`mark`] reads. The place is named `ctid` there, as no user's column can be.

use super::constraints::{Constraint, IndexKey, Reference, Rule, Unique};
use crate::screening::Mark;

/// A search of a table is a subquery with LIMIT, which no plan can turn into a join. These settings leave the
/// planner only indexes for those, and only hashing or sorting for joins.
pub const PLANS: &str = "SET LOCAL jit = off; SET LOCAL enable_seqscan = off; SET LOCAL enable_nestloop = off;
    SET LOCAL max_parallel_workers_per_gather = 0";

/// A parent with less than this for each row of the batch is read whole, which is faster than searching it.
const SMALL_PARENT_BYTES_PER_ROW: usize = 128;

/// `table` has ONLY, where that applies.
pub fn statement(constraint: &Constraint, table: &str, candidates: &str) -> String {
    let marks = match &constraint.rule {
        Rule::Unique(unique) => duplicates(unique, table),
        Rule::Reference(reference) => orphans(reference),
        _ => format!("SELECT ctid, 0 FROM candidates WHERE {}", constraint.condition().unwrap_or("false".into())),
    };
    format!(
        "WITH candidates AS NOT MATERIALIZED ({candidates})
         SELECT array_agg(place), array_agg(mark) FROM ({marks}) AS marks(place, mark)"
    )
}

pub fn mark(rule: &Rule, number: i32) -> Mark {
    match (rule, number) {
        (_, 0) => Mark::Fails,
        (Rule::Unique(_), key) => Mark::Claims(key.unsigned_abs()),
        (_, key @ 1..) => Mark::Needs(key.unsigned_abs()),
        (_, key) => Mark::Offers(key.unsigned_abs()),
    }
}

fn list(parts: &[IndexKey], separator: &str, item: impl Fn(String, &IndexKey) -> String) -> String {
    parts.iter().enumerate().map(|(at, part)| item(format!("k{at}"), part)).collect::<Vec<_>>().join(separator)
}

fn keys(parts: &[IndexKey]) -> String {
    list(parts, ", ", |key, _| key)
}

fn keyed(parts: &[IndexKey], condition: &str) -> String {
    let values = list(parts, ", ", |key, part| format!("{} AS {key}", part.sought));
    format!("keyed AS MATERIALIZED (SELECT ctid AS place, {values} FROM candidates WHERE {condition})")
}

fn sought(parts: &[IndexKey]) -> String {
    list(parts, ", ", |_, part| part.sought.clone())
}

/// Rows with equal keys get the place of the first among them as their number.
fn duplicates(Unique { parts, predicate, nulls_are_equal, is_ordered, .. }: &Unique, table: &str) -> String {
    let equal = list(parts, " AND ", |key, part @ IndexKey { stored, .. }| match nulls_are_equal {
        true => format!("({stored} {} keyed.{key} OR ({stored} IS NULL AND keyed.{key} IS NULL))", part.operator("=")),
        false => format!("{stored} {} keyed.{key}", part.operator("=")),
    });
    let indexed = match nulls_are_equal {
        true => predicate.clone(),
        false => format!("CASE WHEN {predicate} THEN num_nulls({}) = 0 END", sought(parts)),
    };
    let may_be_taken = match parts.first().filter(|_| *is_ordered && !nulls_are_equal) {
        // Spares an ascending load its searches. The bounds keep this one from wading through deleted rows.
        Some(first @ IndexKey { stored, .. }) => format!(
            "k0 {at_most} (
                SELECT {stored} FROM {table} AS stored WHERE {predicate}
                    AND {stored} {at_most} (SELECT k0 FROM keyed ORDER BY 1 DESC LIMIT 1)
                    AND {stored} {at_least} (SELECT k0 FROM keyed ORDER BY 1 LIMIT 1)
                ORDER BY 1 DESC LIMIT 1)",
            at_most = first.operator("<="),
            at_least = first.operator(">="),
        ),
        None => "true".into(),
    };
    format!(
        "WITH {}
         SELECT place, 0 FROM keyed
         WHERE CASE WHEN {may_be_taken} THEN (SELECT true FROM {table} AS stored WHERE {equal} AND {predicate} LIMIT 1) END
         UNION ALL
         SELECT unnest(ARRAY[first, place]), first
         FROM (SELECT place, min(place) OVER (PARTITION BY {}) AS first FROM keyed) AS grouped WHERE place <> first",
        keyed(parts, &indexed),
        keys(parts),
    )
}

/// In a table that refers to itself, the rows that need a parent and those that offer it share a number, but for
/// its sign.
fn orphans(Reference { parts, parent, parent_id, to_itself, match_full, .. }: &Reference) -> String {
    let keys = keys(parts);
    let sought = sought(parts);
    let equal = list(parts, " AND ", |key, part| format!("{} {} wanted.{key}", part.stored, part.operator("=")));
    // This goes by the size on disk, which is never stale.
    let is_small = parent_id.map_or("false".into(), |id| {
        format!("(SELECT pg_relation_size({id}::oid::regclass) < $1::int4 * {SMALL_PARENT_BYTES_PER_ROW}::int8)")
    });
    let lacking = format!(
        "WITH {},
         missing AS MATERIALIZED (
             SELECT * FROM (SELECT DISTINCT {keys} FROM keyed OFFSET 0) AS wanted
             WHERE (SELECT true FROM {parent} AS stored WHERE {equal} LIMIT 1) IS NULL),
         lacking AS (
             SELECT * FROM keyed WHERE NOT {is_small} AND ({keys}) IN (TABLE missing)
             UNION ALL
             SELECT * FROM keyed AS wanted WHERE {is_small} AND NOT EXISTS (SELECT FROM {parent} AS stored WHERE {equal}))",
        keyed(parts, &format!("num_nulls({sought}) = 0")),
    );
    let marks = match to_itself {
        false => "SELECT place, 0 FROM lacking".into(),
        true => format!(
            "SELECT place, sign * (dense_rank() OVER (ORDER BY {keys}))::int4 FROM (
                 SELECT 1 AS sign, * FROM lacking
                 UNION ALL SELECT -1, ctid, {} FROM candidates WHERE EXISTS (TABLE lacking)) AS linked",
            list(parts, ", ", |_, part| part.stored.clone()),
        ),
    };
    let partly_null =
        format!("UNION ALL SELECT ctid, 0 FROM candidates WHERE num_nulls({sought}) NOT IN (0, {})", parts.len());
    format!("{lacking} {marks} {}", if *match_full { &partly_null } else { "" })
}
