//! All that a database defines. Each query is about all of its tables at once.

use std::collections::HashMap;

use rowkeep_core::schema::{
    Action, Check, ColumnDefinition, Deferral, Definition, ForeignKey, Identity, Index, IndexKind, IndexPart, Other,
    Schema, Sequence,
};
use rowkeep_core::{Result, TableName};

use super::{DIALECT, Postgres};
use crate::driver::{Driver, Row};

/// Starts each query. What an extension has made is the extension's.
const OWN: &str = "
    WITH spaces AS (SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'),
    extended AS (SELECT objid FROM pg_depend WHERE deptype = 'e'),
    relations AS (
        SELECT c.*, nspname, CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE nspname || '.' END || relname AS label
        FROM pg_class c JOIN spaces n ON n.oid = relnamespace WHERE c.oid NOT IN (TABLE extended)),
    tables AS (SELECT * FROM relations WHERE relkind IN ('r', 'p') AND NOT relispartition)";

const TABLES: &str = "
    SELECT oid::text, nspname, relname, pg_table_is_visible(oid), obj_description(oid, 'pg_class'),
        relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = t.oid),
        8192 * (greatest(relpages, 0) + (SELECT coalesce(sum(relpages), 0) FROM pg_inherits JOIN pg_class p
            ON p.oid = inhrelid AND relispartition WHERE inhparent = t.oid))::bigint, row_security_active(oid),
        EXISTS (SELECT FROM pg_constraint k
            WHERE contype = 'f' AND conparentid = 0 AND t.oid IN (confrelid, pg_partition_root(confrelid)) AND (
                confrelid <> t.oid OR conrelid NOT IN (SELECT oid FROM tables) OR to_jsonb(k) ->> 'confdelsetcols' IS NOT NULL))
    FROM tables t ORDER BY nspname, relname";

/// A dependency of the type `i` makes it part of an identity column, and one of `a` gives it an owner.
const SEQUENCES: &str = "
    SELECT r.oid::text, nspname, relname, pg_table_is_visible(r.oid), seqincrement,
        format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s %s', seqincrement, seqmin, seqmax, seqstart,
            seqcache, CASE WHEN seqcycle THEN 'CYCLE' ELSE 'NO CYCLE' END),
        format_type(seqtypid, NULL), has_sequence_privilege(seqrelid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE'),
        deptype = 'i', refobjid::text, attname,
        (SELECT string_agg(adrelid::text, ' ') FROM pg_depend u JOIN pg_attrdef f ON f.oid = u.objid
         WHERE u.classid = 'pg_attrdef'::regclass AND u.refobjid = r.oid)
    FROM relations r JOIN pg_sequence ON seqrelid = r.oid
        LEFT JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = r.oid AND deptype IN ('a', 'i')
        LEFT JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
    ORDER BY nspname, relname";

/// A domain has the output function of its base type.
const COLUMNS: &str = r"
    SELECT t.oid::text, attname, attnotnull OR typnotnull, coalesce(pg_get_expr(adbin, adrelid), typdefault),
        attgenerated::text, attidentity::text, col_description(t.oid, attnum),
        CASE WHEN attcollation <> typcollation THEN
            CASE WHEN pg_collation_is_visible(l.oid) THEN '' ELSE collnamespace::regnamespace || '.' END
            || quote_ident(collname) END,
        (SELECT proname = 'citextout' FROM pg_proc WHERE oid = typoutput) OR collisdeterministic IS FALSE,
        (SELECT min(refobjid)::text FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
         WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid
            AND pg_get_expr(adbin, adrelid) ~ '^nextval\(''[^()]*''::regclass\)$'),
        (SELECT json_agg(enumlabel ORDER BY enumsortorder)::text FROM pg_enum WHERE enumtypid = atttypid),
        'bpchar'::regtype IN (atttypid, typbasetype)
    FROM tables t JOIN pg_attribute ON attrelid = t.oid JOIN pg_type y ON y.oid = atttypid
        LEFT JOIN pg_attrdef d ON adrelid = t.oid AND adnum = attnum LEFT JOIN pg_collation l ON l.oid = attcollation
    WHERE attnum > 0 AND NOT attisdropped ORDER BY t.oid, attnum";

/// A row for each part. Only version 15 and later have `indnullsnotdistinct`.
const INDEXES: &str = "
    SELECT t.oid::text, coalesce(conname, c.relname), contype::text, indisunique, pg_get_expr(indpred, indrelid),
        CASE WHEN contype = 'x' THEN 'an exclusion' WHEN amname NOT IN ('btree', 'hash', 'brin') THEN amname::text
             WHEN to_jsonb(i) ->> 'indnullsnotdistinct' = 'true' THEN 'NULLS NOT DISTINCT' END,
        coalesce(pg_get_constraintdef(k.oid), substr(pg_get_indexdef(indexrelid),
            strpos(pg_get_indexdef(indexrelid), ' USING ' || quote_ident(amname) || ' (') + 1)),
        NOT indimmediate, coalesce(obj_description(k.oid, 'pg_constraint'), obj_description(c.oid, 'pg_class')),
        attname, pg_get_indexdef(indexrelid, part + 1, false), indoption[part] & 1 = 1,
        indcollation[part] <> attcollation
    FROM tables t JOIN pg_index i ON indrelid = t.oid JOIN pg_class c ON c.oid = indexrelid
        JOIN pg_am m ON m.oid = c.relam
        LEFT JOIN pg_constraint k ON conindid = indexrelid AND conrelid = indrelid AND contype IN ('p', 'u', 'x')
        CROSS JOIN generate_series(0, indnkeyatts - 1) AS part
        LEFT JOIN pg_attribute ON attrelid = t.oid AND attnum = indkey[part]
    WHERE indisvalid ORDER BY t.oid, indexrelid, part";

/// Only version 18 and later have `conenforced`.
const CHECKS: &str = "
    SELECT t.oid::text, conname, pg_get_expr(conbin, conrelid), obj_description(k.oid, 'pg_constraint')
    FROM tables t JOIN pg_constraint k ON conrelid = t.oid
    WHERE contype = 'c' AND to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false' ORDER BY k.oid";

/// A row for each column.
const FOREIGN_KEYS: &str = "
    SELECT t.oid::text, conname, n.nspname, p.relname, child.attname, parent.attname, confdeltype::text,
        confupdtype::text, confmatchtype = 'f', condeferrable, condeferred, obj_description(k.oid, 'pg_constraint')
    FROM tables t JOIN pg_constraint k ON conrelid = t.oid JOIN pg_class p ON p.oid = confrelid
        JOIN pg_namespace n ON n.oid = p.relnamespace CROSS JOIN generate_subscripts(conkey, 1) AS part
        JOIN pg_attribute child ON child.attrelid = conrelid AND child.attnum = conkey[part]
        JOIN pg_attribute parent ON parent.attrelid = confrelid AND parent.attnum = confkey[part]
    WHERE contype = 'f' AND conparentid = 0 AND to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false'
        AND to_jsonb(k) ->> 'confdelsetcols' IS NULL AND to_jsonb(k) ->> 'conperiod' IS DISTINCT FROM 'true'
    ORDER BY t.oid, k.oid, part";

/// The tables whose checks, defaults, policies or domains call a function that may run queries.
const CALLERS: &str = "
    SELECT oid::text FROM tables WHERE oid IN (
        WITH RECURSIVE callers AS (
            SELECT classid, objid FROM pg_depend JOIN pg_proc p ON refclassid = 'pg_proc'::regclass AND p.oid = refobjid
                JOIN pg_language l ON l.oid = prolang WHERE provolatile <> 'i' AND lanname NOT IN ('c', 'internal')),
        checks AS (SELECT conrelid, contypid FROM pg_constraint WHERE (tableoid, oid) IN (TABLE callers)),
        domains AS (
            SELECT oid FROM pg_type WHERE (tableoid, oid) IN (TABLE callers) OR oid IN (SELECT contypid FROM checks)
            UNION SELECT y.oid FROM pg_type y JOIN domains d ON d.oid IN (typbasetype, typelem))
        SELECT conrelid FROM checks
        UNION SELECT adrelid FROM pg_attrdef WHERE (tableoid, oid) IN (TABLE callers)
        UNION SELECT polrelid FROM pg_policy WHERE (tableoid, oid) IN (TABLE callers) AND row_security_active(polrelid)
        UNION SELECT attrelid FROM pg_attribute WHERE atttypid IN (TABLE domains))";

/// Each with its table, if it belongs to one.
const OTHERS: &str = "
    SELECT NULL, CASE relkind WHEN 'f' THEN 'foreign tables' ELSE $1 END, label
        FROM relations WHERE relkind IN ('v', 'm', 'f') AND NOT relispartition
    UNION ALL SELECT pg_partition_root(oid)::oid::text, $2, label
        FROM relations WHERE relispartition AND relkind IN ('r', 'p', 'f')
    UNION ALL SELECT t.oid::text, $4, label
        FROM tables t WHERE EXISTS (SELECT FROM pg_inherits WHERE inhrelid = t.oid)
    UNION ALL SELECT coalesce(pg_partition_root(r.oid)::oid, r.oid)::text, $3, label
        FROM relations r WHERE relispartition AND (
            EXISTS (SELECT FROM pg_constraint WHERE conrelid = r.oid AND conislocal AND contype <> 'n')
            OR EXISTS (SELECT FROM pg_index JOIN pg_class x ON x.oid = indexrelid WHERE indrelid = r.oid AND NOT x.relispartition))
    UNION ALL SELECT t.oid::text, 'triggers', label || '.' || tgname
        FROM tables t JOIN pg_trigger ON tgrelid = t.oid WHERE NOT tgisinternal
    UNION ALL SELECT t.oid::text, 'triggers of single partitions', p.relid::text || '.' || tgname
        FROM tables t, pg_partition_tree(t.oid) p JOIN pg_trigger own ON tgrelid = p.relid
        WHERE p.level > 0 AND NOT tgisinternal
            AND NOT EXISTS (SELECT FROM pg_trigger above WHERE above.tgrelid = p.parentrelid AND above.tgname = own.tgname)
    UNION ALL SELECT t.oid::text, 'rules', label || '.' || rulename FROM tables t JOIN pg_rewrite ON ev_class = t.oid
    UNION ALL SELECT oid::text, 'row-level security', label FROM tables WHERE relrowsecurity
    UNION ALL SELECT oid::text, 'privileges', label FROM tables WHERE relacl IS NOT NULL
    UNION ALL SELECT t.oid::text, 'constraints', label || '.' || conname FROM tables t JOIN pg_constraint k ON conrelid = t.oid
        WHERE to_jsonb(k) ->> 'conenforced' = 'false'
            OR contype = 'f' AND (to_jsonb(k) ->> 'confdelsetcols' IS NOT NULL OR to_jsonb(k) ->> 'conperiod' = 'true')
    UNION ALL SELECT NULL, 'functions and procedures', p.oid::regproc::text
        FROM pg_proc p JOIN spaces n ON n.oid = pronamespace WHERE p.oid NOT IN (TABLE extended)
    UNION ALL SELECT NULL, 'domains and other types', format_type(y.oid, NULL)
        FROM pg_type y JOIN spaces n ON n.oid = typnamespace LEFT JOIN pg_class c ON c.oid = typrelid
        WHERE (typtype IN ('d', 'r') OR relkind = 'c') AND y.oid NOT IN (TABLE extended)
    UNION ALL SELECT NULL, 'large objects, which columns of the type oid may refer to', count(*)::text
        FROM pg_largeobject_metadata HAVING count(*) > 0
    UNION ALL SELECT NULL, 'comments', format_type(y.oid, NULL) FROM pg_type y JOIN spaces n ON n.oid = typnamespace
        WHERE typtype = 'e' AND obj_description(y.oid, 'pg_type') IS NOT NULL AND y.oid NOT IN (TABLE extended)
    UNION ALL SELECT NULL, 'comments', label FROM relations
        WHERE relkind = 'S' AND obj_description(oid, 'pg_class') IS NOT NULL
    UNION ALL SELECT NULL, 'comments', nspname::text FROM spaces
        WHERE obj_description(oid, 'pg_namespace') <> 'standard public schema' AND oid NOT IN (TABLE extended)
    UNION ALL SELECT NULL, 'extensions', extname::text FROM pg_extension WHERE extname <> 'plpgsql'
    ORDER BY 2, 3";

/// The tables by their OIDs.
struct Tables {
    all: Vec<Definition>,
    positions: HashMap<String, usize>,
}

impl Tables {
    fn of(&mut self, id: &str) -> Option<&mut Definition> {
        self.positions.get(id).map(|at| &mut self.all[*at])
    }
}

/// Where columns get their numbers from.
#[derive(Default)]
struct Counters {
    /// By the OID of the table, and the name of the column.
    identities: HashMap<[String; 2], Identity>,
    /// By their OIDs.
    drawn_on: HashMap<String, Identity>,
    sequences: Vec<Sequence>,
}

fn ask(db: &mut Postgres, select: &str) -> Result<Vec<Row>> {
    db.query(&format!("{OWN} {select}"), &[])
}

/// The rows that have the same table and name.
fn groups(rows: &[Row]) -> impl Iterator<Item = &[Row]> {
    rows.chunk_by(|one, next| one.0[..2] == next.0[..2])
}

fn name_in(row: &Row, first: usize) -> TableName {
    TableName { schema: Some(row.text(first).into()), name: row.text(first + 1).into() }
}

/// A transaction must be open.
pub fn read(db: &mut Postgres) -> Result<Schema> {
    // The planner overrates these queries, and would compile one for a second that runs in a millisecond.
    db.query("SELECT set_config('jit', 'off', true)", &[])?;
    let rows = ask(db, TABLES)?;
    let positions = rows.iter().enumerate().map(|(at, row)| (row.text(0).into(), at)).collect();
    let mut tables = Tables { all: rows.iter().map(table).collect(), positions };
    let counters = counters(db, &mut tables)?;
    for row in ask(db, COLUMNS)? {
        let column = column(&row, &counters)?;
        tables.of(row.text(0)).into_iter().for_each(|table| table.columns.push(column.clone()));
    }
    for parts in groups(&ask(db, INDEXES)?) {
        tables.of(parts[0].text(0)).into_iter().for_each(|table| table.indexes.push(index(parts)));
    }
    for row in ask(db, CHECKS)? {
        let check = || Check { name: row.text(1).into(), condition: row.text(2).into(), comment: row.0[3].clone() };
        tables.of(row.text(0)).into_iter().for_each(|table| table.checks.push(check()));
    }
    for parts in groups(&ask(db, FOREIGN_KEYS)?) {
        tables.of(parts[0].text(0)).into_iter().for_each(|table| table.foreign_keys.push(foreign_key(parts)));
    }
    for row in ask(db, CALLERS)? {
        tables.of(row.text(0)).into_iter().for_each(|table| table.calls_functions = true);
    }
    let mut others = Vec::new();
    let kinds =
        [Other::VIEWS, Other::PARTITIONS, Other::PARTITION_KEYS, Other::INHERITANCE].map(rowkeep_core::Value::Text);
    for row in db.query(&format!("{OWN} {OTHERS}"), &kinds)? {
        tables
            .of(row.text(0))
            .map_or(&mut others, |table| &mut table.others)
            .push(Other::new(row.text(1), row.text(2)));
    }
    let schemas = ask(db, "SELECT nspname FROM spaces")?.iter().map(|row| row.text(0).into()).collect();
    Ok(Schema { schemas, tables: tables.all, sequences: counters.sequences, others })
}

fn table(row: &Row) -> Definition {
    Definition {
        name: name_in(row, 1),
        on_path: row.flag(3),
        comment: row.0[4].clone(),
        has_heirs: row.flag(5),
        has_unseen_children: row.flag(8),
        refusal: row.flag(7).then(|| "its row-level security may hide rows from the user".into()),
        size: row.number(6).unwrap_or_default().max(0) as u64,
        ..Definition::default()
    }
}

fn counters(db: &mut Postgres, tables: &mut Tables) -> Result<Counters> {
    let mut counters = Counters::default();
    for row in ask(db, SEQUENCES)? {
        let name = name_in(&row, 1);
        let step = row.number(4).unwrap_or(1);
        let mut next = None;
        if row.flag(7) {
            let state = db.query(&format!("SELECT last_value, is_called FROM {}", DIALECT.quote_table(&name)), &[])?;
            let after = |state: &Row| Some(i128::from(state.number(0)?) + i128::from(state.flag(1)) * i128::from(step));
            next = state.first().and_then(after);
        }
        let identity = Identity { step, options: row.text(5).into(), ..Identity::going_on_at(next) };
        if row.flag(8) {
            counters.identities.insert([row.text(9).into(), row.text(10).into()], identity);
            continue;
        }
        counters.drawn_on.insert(row.text(0).into(), Identity { sequence: Some(counters.sequences.len()), ..identity });
        let mut name_of = |id: &str| Some(tables.of(id)?.name.clone());
        counters.sequences.push(Sequence {
            name,
            on_path: row.flag(3),
            options: format!("AS {} {}", row.text(6), row.text(5)),
            next,
            step,
            owner: name_of(row.text(9)).map(|table| (table, row.text(10).into())),
            users: row.text(11).split(' ').filter_map(name_of).collect(),
        });
    }
    Ok(counters)
}

fn column(row: &Row, counters: &Counters) -> Result<ColumnDefinition> {
    let expression = row.0[3].clone();
    let (default, generation) = match row.text(4) {
        "" => (expression, None),
        "s" => (None, expression.map(|it| format!("GENERATED ALWAYS AS ({it}) STORED"))),
        _ => (None, expression.map(|it| format!("GENERATED ALWAYS AS ({it}) VIRTUAL"))),
    };
    let own = counters.identities.get(&[row.text(0).into(), row.text(1).into()]);
    let identity = own.or(counters.drawn_on.get(row.text(9))).cloned();
    Ok(ColumnDefinition {
        name: row.text(1).into(),
        not_null: row.flag(2),
        default,
        generation,
        identity: identity.map(|identity| Identity { is_always: row.text(5) == "a", ..identity }),
        on_update: None,
        comment: row.0[6].clone(),
        collation: row.0[7].clone(),
        ignores_case: row.flag(8),
        is_padded: row.flag(11),
        labels: row.0[10].as_deref().map(serde_json::from_str).transpose()?,
    })
}

fn index(parts: &[Row]) -> Index {
    let first = &parts[0];
    let part = |row: &Row| IndexPart {
        text: row.0[9].clone().unwrap_or(row.text(10).into()),
        is_expression: row.0[9].is_none(),
        descends: row.flag(11),
        prefix: None,
    };
    Index {
        name: first.text(1).into(),
        kind: match first.text(2) {
            "p" => IndexKind::PrimaryKey,
            "u" => IndexKind::UniqueConstraint,
            "x" => IndexKind::Exclusion,
            _ if first.flag(3) => IndexKind::UniqueIndex,
            _ => IndexKind::Plain,
        },
        parts: parts.iter().map(part).collect(),
        condition: first.0[4].clone(),
        peculiarity: first.0[5].clone(),
        own: first.0[6].clone(),
        has_own_collation: parts.iter().any(|row| row.flag(12)),
        is_deferrable: first.flag(7),
        comment: first.0[8].clone(),
    }
}

fn foreign_key(parts: &[Row]) -> ForeignKey {
    let first = &parts[0];
    let action = |letter| match letter {
        "r" => Action::Restrict,
        "c" => Action::Cascade,
        "n" => Action::SetNull,
        "d" => Action::SetDefault,
        _ => Action::Nothing,
    };
    ForeignKey {
        name: first.text(1).into(),
        parent: name_in(first, 2),
        columns: parts.iter().map(|row| row.text(4).into()).collect(),
        parent_columns: parts.iter().map(|row| row.text(5).into()).collect(),
        on_delete: action(first.text(6)),
        on_update: action(first.text(7)),
        matches_fully: first.flag(8),
        deferral: match (first.flag(9), first.flag(10)) {
            (_, true) => Deferral::Initially,
            (true, _) => Deferral::OnRequest,
            _ => Deferral::Never,
        },
        comment: first.0[11].clone(),
    }
}
