//! A table's constraints, spelled so that they can be tried on rows that are not in it, in the order in which
//! the server tries them on a new row.

use rowkeep_core::Result;

use crate::driver::Row;
use crate::postgres::catalogue::{Attribute, ask};
use crate::postgres::target::Facts;
use crate::postgres::{DIALECT, Postgres};

pub struct Constraint {
    /// That of the column, for NOT NULL.
    pub name: String,
    pub rule: Rule,
    /// The numbers of the columns that it reads.
    pub columns: Vec<i64>,
    /// The table's rows are known to meet it.
    pub validated: bool,
    turn: Turn,
}

pub enum Rule {
    NotNull,
    /// The condition under which a row fails.
    Check(String),
    /// Expressions that refuse no row, but may raise an error on one, and the condition under which they are computed.
    Computed(String, String),
    Unique(Unique),
    Reference(Reference),
    /// One that can't be tried beforehand.
    Opaque,
}

pub struct Unique {
    pub parts: Vec<IndexKey>,
    /// The number of the first part's column, or 0 for an expression.
    pub leading_column: i64,
    pub predicate: String,
    pub nulls_are_equal: bool,
    /// The index gives its first part in the order of `<=`.
    pub is_ordered: bool,
}

pub struct Reference {
    pub parts: Vec<IndexKey>,
    /// With ONLY, where that applies.
    pub parent: String,
    /// The OID, unless the parent is partitioned and so has no size of its own.
    pub parent_id: Option<i64>,
    pub to_itself: bool,
    /// The numbers of the parent's columns.
    pub parent_columns: Vec<i64>,
    pub match_full: bool,
}

/// One of the values by which an index is searched.
pub struct IndexKey {
    /// Over the columns of the searched table.
    pub stored: String,
    /// Over the sent columns.
    pub sought: String,
    /// The schema of the operators that compare them.
    pub operators: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    Generated,
    NotNull(i64),
    /// By name.
    Check(String),
    /// By the index's OID.
    Index(i64),
    /// Foreign keys and deferrable constraints, by their trigger's name.
    Trigger(String),
}

/// A function that isn't immutable may answer otherwise for the real row, except the server's own stable ones.
const CHECKS: &str = r"
    SELECT conname, pg_get_expr(conbin, conrelid), conbin::text, convalidated, EXISTS (
        SELECT FROM regexp_matches(conbin::text, 'funcid (\d+)', 'g') AS called JOIN pg_proc p ON p.oid = called[1]::oid
        WHERE provolatile = 'v' OR (provolatile = 's' AND pronamespace <> 'pg_catalog'::regnamespace))
    FROM pg_constraint WHERE conrelid = $1::regclass AND contype = 'c'";

const GENERATED: &str = "
    SELECT attname, format('(%s)::%s', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod)), adbin::text
    FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum
    WHERE adrelid = $1::regclass AND attgenerated = 's'";

/// `indoption` is 0 for ascending and 3 for descending, each with NULLs in their usual place.
const INDEXES: &str = "
    SELECT c.relname, format('(%s)', pg_get_indexdef(indexrelid, part + 1, false)),
        format('(%s)', pg_get_indexdef(indexrelid, part + 1, false)), {comparison},
        indexrelid::int8, indkey[part], concat(indexprs::text, indpred::text),
        coalesce(pg_get_expr(indpred, indrelid), 'true'), indisunique, indisexclusion,
        indisvalid AND (opcdefault OR opcname LIKE '%pattern_ops') AND oprname = '=',
        to_jsonb(i) ->> 'indnullsnotdistinct', opcdefault AND indoption[part] IN (0, 3),
        (SELECT min(tgname) FROM pg_trigger WHERE tgrelid = indrelid AND tgconstrindid = indexrelid AND NOT indimmediate)
    FROM pg_index i JOIN pg_class c ON c.oid = indexrelid CROSS JOIN generate_series(0, indnkeyatts - 1) AS part
        JOIN pg_opclass oc ON oc.oid = indclass[part]
        LEFT JOIN pg_amop ON amopfamily = opcfamily AND amoplefttype = opcintype AND amoprighttype = opcintype
            AND amopstrategy = 3
        LEFT JOIN pg_operator o ON o.oid = amopopr LEFT JOIN pg_collation l ON l.oid = indcollation[part]
    WHERE indrelid = $1::regclass AND indisready
        AND (indisunique OR indisexclusion OR indexprs IS NOT NULL OR indpred IS NOT NULL)
    ORDER BY indexrelid, part";

/// A foreign key sees the rows that row-level security hides from this user.
const REFERENCES: &str = "
    SELECT conname, quote_ident(theirs.attname), quote_ident(ours.attname), {comparison},
        tgname, ours.attnum, theirs.attnum, confrelid = conrelid, confmatchtype = 'f', convalidated,
        concat(CASE WHEN p.relkind <> 'p' THEN 'ONLY ' END, confrelid::regclass),
        has_column_privilege(confrelid, theirs.attnum, 'SELECT') AND has_schema_privilege(p.relnamespace, 'USAGE')
            AND NOT row_security_active(confrelid) AND oprname = '=',
        CASE WHEN p.relkind = 'r' THEN confrelid::int8 END
    FROM pg_constraint k JOIN pg_class p ON p.oid = confrelid
        JOIN pg_trigger ON tgconstraint = k.oid AND tgrelid = conrelid AND tgtype & 4 = 4
        CROSS JOIN generate_subscripts(conkey, 1) AS part
        JOIN pg_attribute ours ON ours.attrelid = conrelid AND ours.attnum = conkey[part]
        JOIN pg_attribute theirs ON theirs.attrelid = confrelid AND theirs.attnum = confkey[part]
        JOIN pg_operator o ON o.oid = conpfeqop[part] LEFT JOIN pg_collation l ON l.oid = theirs.attcollation
    WHERE conrelid = $1::regclass AND contype = 'f'
        AND tgenabled IN ('A', CASE current_setting('session_replication_role') WHEN 'replica' THEN 'R' ELSE 'O' END)
    ORDER BY conname, part";

/// The cast, the collation and the operators' schema with which the operator `o` and the collation `l` compare.
const COMPARISON: &str = "
    (SELECT '::' || format_type(oid, -1) FROM pg_type WHERE oid = o.oprright AND typtype <> 'p'),
    ' COLLATE ' || l.collnamespace::regnamespace::text || '.' || quote_ident(l.collname),
    o.oprnamespace::regnamespace::text";

/// The `search_path` must be empty, so that every name is spelled in full.
pub fn read(db: &mut Postgres, facts: &Facts) -> Result<Vec<Constraint>> {
    let mut ask = |sql: &str| ask(db, &facts.shape.table, &sql.replace("{comparison}", COMPARISON));
    let same_name = |one: &Row, next: &Row| one.text(0) == next.text(0);
    let required = facts.sent.iter().chain(&facts.unsent).filter(|attribute| attribute.column.not_null);
    let mut constraints: Vec<_> = required.map(not_null).collect();
    constraints.extend(ask(GENERATED)?.iter().map(generated));
    constraints.extend(ask(CHECKS)?.iter().map(check));
    constraints.extend(ask(INDEXES)?.chunk_by(same_name).map(|parts| index(parts, facts)));
    constraints.extend(ask(REFERENCES)?.chunk_by(same_name).map(reference));
    constraints.sort_by(|one, other| one.turn.cmp(&other.turn));
    Ok(constraints)
}

fn not_null(attribute: &Attribute) -> Constraint {
    let name = attribute.column.name.clone();
    let number = attribute.number;
    Constraint { name, rule: Rule::NotNull, columns: vec![number], validated: true, turn: Turn::NotNull(number) }
}

fn generated(row: &Row) -> Constraint {
    let name = row.text(0).into();
    let rule = Rule::Computed(row.text(1).into(), "true".into());
    Constraint { name, rule, columns: columns_in(row.text(2)).collect(), validated: true, turn: Turn::Generated }
}

fn check(row: &Row) -> Constraint {
    Constraint {
        name: row.text(0).into(),
        rule: if row.flag(4) { Rule::Opaque } else { Rule::Check(format!("({}) IS FALSE", row.text(1))) },
        columns: columns_in(row.text(2)).collect(),
        validated: row.flag(3),
        turn: Turn::Check(row.text(0).into()),
    }
}

fn index(parts: &[Row], facts: &Facts) -> Constraint {
    let first = &parts[0];
    let plain = numbers(parts, 7).into_iter().filter(|&number| number != 0);
    let columns: Vec<_> = plain.chain(columns_in(first.text(8))).collect();
    let is_readable = |attribute: &Attribute| attribute.may_select || !columns.contains(&attribute.number);
    let is_searchable = parts.iter().all(|row| row.flag(12)) && facts.sent.iter().chain(&facts.unsent).all(is_readable);
    let predicate = first.text(9).into();
    let rule = match (first.flag(10), first.flag(11)) {
        (false, false) => Rule::Computed(parts.iter().map(|row| row.text(1)).collect::<Vec<_>>().join(", "), predicate),
        (true, false) if is_searchable => {
            let nulls_are_equal = first.flag(13);
            let is_ordered = first.flag(14);
            Rule::Unique(Unique {
                leading_column: first.number(7).unwrap_or_default(),
                parts: parts.iter().map(IndexKey::new).collect(),
                predicate,
                nulls_are_equal,
                is_ordered,
            })
        }
        _ => Rule::Opaque,
    };
    let turn = match first.text(15) {
        "" => Turn::Index(first.number(6).unwrap_or_default()),
        trigger => Turn::Trigger(trigger.into()),
    };
    Constraint { name: first.text(0).into(), rule, columns, validated: true, turn }
}

fn reference(parts: &[Row]) -> Constraint {
    let first = &parts[0];
    let reference = Reference {
        parts: parts.iter().map(IndexKey::new).collect(),
        parent: first.text(12).into(),
        parent_id: first.number(14),
        to_itself: first.flag(9),
        parent_columns: numbers(parts, 8),
        match_full: first.flag(10),
    };
    Constraint {
        name: first.text(0).into(),
        rule: if parts.iter().all(|row| row.flag(13)) { Rule::Reference(reference) } else { Rule::Opaque },
        columns: numbers(parts, 7),
        validated: first.flag(11),
        turn: Turn::Trigger(first.text(6).into()),
    }
}

impl IndexKey {
    fn new(row: &Row) -> IndexKey {
        let [stored, sought, cast, collation, operators] = [1, 2, 3, 4, 5].map(|column| row.text(column));
        let stored = format!("({stored}{collation})");
        let sought = format!("({sought}{cast}{collation})");
        IndexKey { stored, sought, operators: operators.into() }
    }

    pub fn operator(&self, symbol: &str) -> String {
        format!("OPERATOR({}.{symbol})", self.operators)
    }
}

impl Constraint {
    /// Whether both are indexes, or both are triggers, or the like.
    pub fn is_judged_with(&self, other: &Constraint) -> bool {
        std::mem::discriminant(&self.turn) == std::mem::discriminant(&other.turn)
    }

    /// For a rule that looks at nothing but the row, the condition under which the row fails.
    pub fn condition(&self) -> Option<String> {
        match &self.rule {
            Rule::NotNull => Some(format!("num_nulls({}) > 0", DIALECT.quote(&self.name))),
            Rule::Check(condition) => Some(condition.clone()),
            Rule::Computed(values, when) => Some(format!("CASE WHEN {when} THEN num_nulls({values}) < 0 END")),
            Rule::Unique(_) | Rule::Reference(_) | Rule::Opaque => None,
        }
    }

    /// Has the server read the columns' values as their types, which it does before anything else.
    pub fn of_types(attributes: &[&Attribute]) -> Constraint {
        let values = DIALECT.quote_list(attributes.iter().map(|attribute| &attribute.column.name));
        let columns = attributes.iter().map(|attribute| attribute.number).collect();
        let rule = Rule::Computed(values, "true".into());
        Constraint { name: String::new(), rule, columns, validated: true, turn: Turn::Generated }
    }
}

fn numbers(rows: &[Row], column: usize) -> Vec<i64> {
    rows.iter().filter_map(|row| row.number(column)).collect()
}

/// Reads a stored expression. The whole row is 0 and system columns are negative, so those are no known column.
fn columns_in(tree: &str) -> impl Iterator<Item = i64> {
    tree.split(":varattno ")
        .skip(1)
        .map(|rest| rest.split(' ').next().and_then(|number| number.parse().ok()).unwrap_or(0))
}
