//! What is particular to PostgreSQL's tables and types.

use rowkeep_core::{Batch, DataType, Writing};
use rowkeep_testkit::Kind::Postgres;
use rowkeep_testkit::TestDb;

use crate::conformance::check_round_trips;
use crate::harness::{Case, array, as_plain_user, assert_fails, columns, connect, load, open, prepared, refusals};

/// Makes the driver use INSERT in place of COPY.
const RULE: &str = "CREATE RULE noted AS ON INSERT TO t DO ALSO NOTIFY t";

fn trigger(when: &str, body: &str) -> String {
    format!(
        "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN new; END $$;
         CREATE TRIGGER f {when} EXECUTE FUNCTION f()"
    )
}

#[test]
fn every_type_survives_text_copy_and_insert() {
    check_round_trips(Postgres, "ALTER TABLE t ADD extra inet");
    check_round_trips(Postgres, RULE);
}

#[test]
fn special_values_load() {
    let rows = ["-infinity|-infinity|NaN|12000|\"A\"|B", "infinity|infinity|-Infinity|0|[1, 2]|b"];
    Case {
        setup: "CREATE EXTENSION citext;
                CREATE TABLE t (a date, b timestamptz, c numeric, d numeric(2,-3), e jsonb, f citext)",
        input: &["a|b|c|d|e|f", rows[0], rows[1]],
        stored: &rows,
        ..Case::default()
    }
    .check(Postgres);
}

#[test]
fn server_parses_other_types_and_never_cuts_them() {
    for rule in ["", RULE] {
        Case {
            setup: &format!("CREATE TABLE t (a inet, b varchar(2)[], c bit(2), d daterange, e int2[], f json); {rule}"),
            input: &[
                "a|b|c|d|e|f",
                "::1|{ab}|10|[2024-01-02,)|{1}|{}",
                "x|{ab}|10|empty|{1}|{}",
                "::1|{abc}|10|empty|{1}|{}",
                "::1|{ab}|101|empty|{1}|{}",
                "::1|{ab}|10|[01/02/2024,)|{1}|{}",
                "::1|{ab}|10|empty|{99999}|{}",
                "::1|{ab}|10|empty|{1}|{",
            ],
            refused: &[
                "1 invalid-value a=x",
                "2 too-long b={abc}",
                "3 invalid-value c=101",
                "4 not-a-date d=[01/02/2024,)",
                "5 overflow e={99999}",
                "6 invalid-value f={",
            ],
            stored: &["::1|{ab}|10|[2024-01-02,)|{1}|{}"],
            ..Case::default()
        }
        .check(Postgres);
    }
}

#[test]
fn nul_character_costs_one_row_of_a_plain_table() {
    Case {
        setup: "CREATE TABLE t (v text)",
        input: &["v", "a", "b\0", "c"],
        refused: &["1 invalid-value v=b\0"],
        stored: &["a", "c"],
        ..Case::default()
    }
    .check(Postgres);
}

#[test]
fn domains_and_enums_are_resolved() {
    let setup =
        "CREATE DOMAIN code AS varchar(3) NOT NULL DEFAULT 'x'; CREATE DOMAIN short AS code CHECK (VALUE <> 'no');
                 CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE t (a short, b mood, c time(2), d bpchar)";
    let table = connect(&prepared(Postgres, setup)).table("t").unwrap().unwrap();
    let types: Vec<_> = table.columns.iter().map(|column| column.data_type.to_string()).collect();
    assert_eq!(types, ["varchar(3)", "text", "time(2)", "text"]);
    assert!(table.columns[0].not_null && table.columns[0].has_default);
    assert_eq!(table.columns[1].rules.labels, Some(vec!["sad".into(), "glad".into()]));
    let input = &["a|b", "no|sad", "yes|glad"];
    let refused = &["0 check a=no"];
    Case { setup, input, refused, stored: &["yes|glad|<null>|<null>"], ..Case::default() }.check(Postgres);
}

#[test]
fn row_without_a_partition_is_refused() {
    Case {
        setup: "CREATE TABLE t (id integer PRIMARY KEY) PARTITION BY RANGE (id);
                CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10)",
        input: &["id", "1", "10", "1", "2"],
        refused: &["1 check id=10", "2 duplicate-key id=1"],
        stored: &["1", "2"],
        ..Case::default()
    }
    .check(Postgres);
}

#[test]
fn expression_and_exclusion_constraints_name_their_columns() {
    let case = Case {
        setup: "CREATE TABLE t (name text, span int4range, EXCLUDE USING gist (span WITH &&));
                CREATE UNIQUE INDEX folded ON t (lower(name))",
        input: &["name|span", "a|[1,5)", "A|[7,8)", "b|[4,6)"],
        refused: &["1 duplicate-key name=A", "2 database span=[4,6)"],
        stored: &["a|[1,5)"],
        ..Case::default()
    };
    assert_eq!(case.check(Postgres)[0].message, "duplicate key value violates unique constraint \"folded\"");
}

#[test]
fn supplied_identity_values_are_written() {
    for rule in ["", RULE] {
        let setup = &format!("CREATE TABLE t (id integer GENERATED ALWAYS AS IDENTITY, v text); {rule}");
        Case { setup, input: &["id|v", "7|a"], stored: &["7|a"], ..Case::default() }.check(Postgres);
        Case { setup, input: &["v", "a", "b"], stored: &["1|a", "2|b"], ..Case::default() }.check(Postgres);
    }
}

#[test]
fn trigger_may_fill_a_required_column_and_explains_its_refusals() {
    let body = "new.v = coalesce(new.v, 'filled');
                IF new.id = 2 THEN RAISE 'no' USING ERRCODE = 'RK001', DETAIL = 'two', HINT = 'try three'; END IF";
    let setup = &format!("CREATE TABLE t (id int, v text NOT NULL); {}", trigger("BEFORE INSERT ON t FOR ROW", body));
    assert!(!connect(&prepared(Postgres, setup)).table("t").unwrap().unwrap().columns[1].not_null);
    let input = &["id|v", "1|<null>", "2|b"];
    let case = Case { setup, input, refused: &["1 database"], stored: &["1|filled"], ..Case::default() };
    assert_eq!(case.check(Postgres)[0].message, "no; two; try three");
}

#[test]
fn views_and_rules_take_rows() {
    let view = "CREATE TABLE base (id integer UNIQUE); CREATE VIEW t AS SELECT id, id * 2 AS twice FROM base";
    let instead = trigger("INSTEAD OF INSERT ON t FOR ROW", "INSERT INTO base VALUES (new.id)");
    let rule = "CREATE RULE r AS ON INSERT TO t DO INSTEAD INSERT INTO base VALUES (new.id)";
    for way in ["", &instead, rule] {
        let setup = &format!("{view}; {way}");
        let input = &["id", "1", "1", "2"];
        let refused = &["1 duplicate-key"];
        Case { setup, input, refused, stored: &["1|2", "2|4"], ..Case::default() }.check(Postgres);
        let table = connect(&prepared(Postgres, setup)).table("t").unwrap().unwrap();
        assert_eq!((table.columns[0].generated, table.columns[1].generated), (false, way.is_empty()));
    }
}

#[test]
fn row_level_security_refuses_rows_but_a_missing_privilege_fails_early() {
    let db = prepared(
        Postgres,
        "CREATE TABLE t (id integer); ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (id < 10)",
    );
    let mut connection = open(&as_plain_user(&db)).unwrap();
    let table = connection.table("t").unwrap().unwrap();
    assert_fails(connection.writer(&table, &["id".into()], &Writing::inserts()), "INSERT privilege");
    db.run("GRANT INSERT ON t TO rowkeep_password");
    assert_eq!(refusals(&load(&mut *connection, "t", &["id", "1", "10", "2"], 5).unwrap()), ["1 database"]);
    assert_eq!(db.rows("SELECT * FROM t"), ["1", "2"]);
}

#[test]
fn schemas_and_letter_case() {
    let db = prepared(
        Postgres,
        r#"CREATE SCHEMA "Sales"; CREATE TABLE "Sales".t (); CREATE TABLE "Ab" (); CREATE TABLE "aB" ()"#,
    );
    let mut connection = connect(&db);
    assert_eq!(connection.table_names().unwrap(), ["Ab", "Sales.t", "aB"]);
    assert_eq!(connection.table("t").unwrap(), None);
    assert_eq!(connection.table("sales.T").unwrap().unwrap().name.to_string(), "Sales.t");
    assert_eq!(connection.table("aB").unwrap().unwrap().name.name, "aB");
    assert_fails(connection.table("ab"), "spell it exactly");
    let mut draft = |name, column| connection.draft(name, &columns(&[(column, "text")]), &[]);
    assert_eq!(draft("NEW", "V").unwrap().name.to_string(), "public.new");
    assert_eq!(draft("sales.\"NEW\"", "V").unwrap().name.to_string(), "Sales.NEW");
    assert_fails(draft("nowhere.new", "v"), "no schema 'nowhere'");
    assert_fails(draft("new", &"é".repeat(32)), "64 bytes");
    let mut on_path = open(&format!("{}?options=-c%20search_path%3D\"Sales\"", db.url())).unwrap();
    assert_eq!(on_path.table_names().unwrap(), ["public.Ab", "public.aB", "t"]);
}

#[test]
fn failures_that_are_not_a_row_s_fault_are_no_refusals() {
    let raising = |code| trigger("BEFORE INSERT ON t FOR ROW", &format!("RAISE 'trouble' USING ERRCODE = '{code}'"));
    for (setup, reason, transient) in [
        (raising("disk_full"), "53100", false),
        (raising("insufficient_privilege"), "42501", false),
        (raising("deadlock_detected"), "40P01", true),
        (trigger("BEFORE INSERT ON t FOR ROW", "DELETE FROM missing"), "42P01", false),
        (trigger("BEFORE INSERT ON t", "RAISE 'closed'"), "every statement: closed", false),
        (trigger("AFTER INSERT ON t", "RAISE 'closed'"), "every statement: closed", false),
        ("ALTER TABLE t ADD n integer GENERATED ALWAYS AS IDENTITY (MAXVALUE 2)".into(), "2200H", false),
    ] {
        let db = prepared(Postgres, &format!("CREATE TABLE t (id integer); {setup}"));
        let mut connection = connect(&db);
        let error = assert_fails(load(&mut *connection, "t", &["id", "1", "2", "3"], 5), reason);
        assert_eq!(error.is_transient(), transient, "{error}");
        connection.rollback().unwrap();
    }
}

#[test]
fn killed_connection_is_transient() {
    for key in ["", "UNIQUE"] {
        let db = prepared(Postgres, &format!("CREATE TABLE t (id integer {key})"));
        let mut connection = connect(&db);
        let table = connection.table("t").unwrap().unwrap();
        let writer = connection.writer(&table, &["id".into()], &Writing::inserts()).unwrap();
        let batch = |id| Batch::of_inserts(vec![array(&DataType::INTEGER, [Some(id)].into_iter())]);
        connection.begin().unwrap();
        connection.write(writer, &batch("1")).unwrap();
        let kill = "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
                    WHERE datname = current_database() AND application_name = 'rowkeep'";
        assert_eq!(db.rows(kill), ["t"]);
        let outcome = connection.write(writer, &batch("2")).and_then(|written| {
            assert_eq!(written.refused, []);
            connection.commit()
        });
        assert!(outcome.as_ref().is_err_and(|error| error.is_transient()), "{outcome:?}");
        connection.rollback().unwrap();
        assert!(db.rows("SELECT * FROM t").is_empty());
    }
}

#[test]
fn plain_table_needs_no_subtransactions() {
    let db = prepared(Postgres, "CREATE TABLE t (id integer NOT NULL, v numeric(5,2))");
    load(&mut *connect(&db), "t", &["id", "1", "2", "3"], 1).unwrap();
    assert_eq!(db.rows("SELECT count(*), count(DISTINCT xmin::text) FROM t"), ["3|1"]);
}

#[test]
fn each_bad_row_costs_a_few_resends_of_its_neighbours() {
    let db = prepared(Postgres, "CREATE TABLE t (id integer CHECK (id % 100 <> 99), sent serial)");
    let input = Vec::from_iter(["id".into()].into_iter().chain((0..10_000).map(|id| id.to_string())));
    assert_eq!(load(&mut *connect(&db), "t", &input, 5000).unwrap().refused.len(), 100);
    assert_eq!(db.rows("SELECT count(*), max(sent) < 40000 FROM t"), ["9900|t"]);
}

#[test]
fn long_stream_is_continued_by_another_copy() {
    let db = prepared(Postgres, "CREATE TABLE t (v text)");
    let wide = "x".repeat(200_000);
    let input = Vec::from_iter(["v"].into_iter().chain([wide.as_str(); 200]));
    load(&mut *connect(&db), "t", &input, 30).unwrap();
    assert_eq!(db.rows("SELECT count(*), min(length(v)), count(DISTINCT cmin::text) FROM t"), ["200|200000|2"]);
}

#[test]
fn character_that_the_database_s_encoding_lacks_costs_one_row() {
    let db = TestDb::new(Postgres);
    let name = db.rows("SELECT current_database()").remove(0);
    db.run(&format!("CREATE DATABASE {name}_latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0"));
    let mut connection = open(&format!("{}_latin", db.url())).unwrap();
    connection.begin().unwrap();
    connection.execute("CREATE TABLE t (a text, b text)").unwrap();
    connection.commit().unwrap();
    let written = load(&mut *connection, "t", &["a|b", "é|ü", "é|€", "a|b"], 5).unwrap();
    assert_eq!(refusals(&written), ["1 invalid-value b=€"]);
    db.run(&format!("DROP DATABASE {name}_latin WITH (FORCE)"));
}
