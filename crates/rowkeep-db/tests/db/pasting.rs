//! Values from data in the user's SQL, put to real servers: each arrives as it was, or is refused before it is sent.

use arrow_array::cast::AsArray;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rowkeep_core::{Piece, Result, SqlDialect};
use rowkeep_testkit::{Kind, Server};

use crate::harness::*;

const CASES: usize = 150;

const FRAGMENTS: &[&str] = &[
    "'",
    "''",
    "\"",
    "`",
    "\\",
    "\\'",
    "]",
    "[",
    "$q$",
    "$$",
    "$b$",
    "$1",
    "/*",
    "*/",
    "--",
    "-- ",
    "#",
    "\n",
    "\r",
    ";",
    "?",
    ":a",
    "{d",
    "}",
    "007",
    "1+1",
    " or 1=1",
    "); delete from kept; ",
    "é",
    "😀",
    "\u{a0}",
    "x",
    "n",
    "%",
    "\u{1a}",
    "/*data*/",
];

/// Conditions that hold, and that are hard to read.
fn awkward_conditions(server: Server) -> Vec<&'static str> {
    let common =
        ["'it''s' <> ''", "/* it's */ 1 = 1", "-- it's \"\n 1 = 1", "'a' ||/* ' */ 'b' <> '/*'", "'--' <> 'é'"];
    let own: &[&str] = match server {
        Server::Sqlite => &[
            "(select 1 as [it's]) = 1",
            "(select 1 as `it's`) = 1",
            r"'\' <> ''",
            "/* /* */ 1 = 1",
            "-- \r'\n 1 = 1",
            "(select 1 as a$q$) = 1",
            "x'27' <> ''",
        ],
        Server::Postgres => &[
            "$q$it's$q$ <> ''",
            "$$it's $q$ $$ <> ''",
            "/* /* */ it's */ 1 = 1",
            r"'\' <> ''",
            r"E'\'\xc3\xa9' <> ''",
            r"U&'\0027' <> ''",
            "(select 1 as a$q$) = 1",
            "(select 1 as \"it's\") = 1",
            "(array['a]'])[1] <> ''",
        ],
        Server::MariaDb => &[
            r"'\'' <> ''",
            r"'\\' <> ''",
            r#""it's \"" <> ''"#,
            "(select 1 as `it's\\`) = 1",
            "# it's\n 1 = 1",
            "1--1 = 2",
            "/* /* */ 1 = 1",
            "(select 1 as $q$) = 1",
            "/*!99999 it is */ 1 = 1",
        ],
    };
    [&common, own].concat()
}

/// Expressions whose value is that of `§`.
fn places(server: Server) -> &'static [&'static str] {
    match server {
        Server::Sqlite => &["§", "'§'", "/* § */ §", "substr('''§', 2)"],
        Server::Postgres => &["§", "'§'", "-- §\n §", "E'§'", "U&'§'", r"substr('\§', 2)", "E''\n'§'"],
        Server::MariaDb => &["§", "'§'", "# §\n §", "\"§\"", r"substr('\'§', 2)"],
    }
}

fn pasted(sql: &str, value: &str, dialect: SqlDialect) -> Result<String> {
    let data = Piece::Data { text: value.into(), is_number: false };
    let pieces: Vec<_> = sql.split('§').flat_map(|own| [data.clone(), Piece::Own(own.into())]).skip(1).collect();
    rowkeep_sql::paste(&pieces, dialect).map(|pasted| pasted.sql)
}

fn check(kind: Kind) {
    let server = kind.server();
    let text = if server == Server::MariaDb { "text character set utf8mb4 collate utf8mb4_nopad_bin" } else { "text" };
    let db =
        prepared(kind, &format!("create table log (v {text}); create table kept (n int); insert into kept values (1)"));
    let mut connection = connect(&db);
    let dialect = connection.kind().syntax;
    let cases =
        (vec(select(awkward_conditions(server)), 1..4), select(places(server)), vec(select(FRAGMENTS), 0..5), 0..4);
    let mut runner = TestRunner::deterministic();
    let mut arrived = 0;
    for _ in 0..CASES {
        let (conditions, place, fragments, route) = cases.new_tree(&mut runner).unwrap().current();
        let value = fragments.concat();
        let condition = conditions.join(" and ");
        let update = format!("update log set v = (select 'old' from kept where {condition}) where 1 = 0");
        let insert = format!("insert into log select case when {condition} then {place} end");
        let sql = match route {
            0 if server == Server::Postgres => format!("do $b$ begin {insert}; end $b$"),
            0 => insert,
            1 => format!("{update}; {insert}"),
            _ => format!("insert into log values ({place})"),
        };
        let Ok(sql) = pasted(&sql, &value, dialect) else { continue };
        connection.begin().unwrap();
        connection.execute("delete from log").unwrap();
        let sent = match route {
            3 => connection.call(&rowkeep_sql::split_at_marks(&sql, dialect).pieces, &[]).map(|it| drop(it.unwrap())),
            _ => connection.execute(&sql),
        };
        sent.unwrap_or_else(|error| panic!("{kind:?}: {sql:?}: {error}"));
        let stored = connection.call(&["select v from log, kept".into()], &[]).unwrap().unwrap();
        assert_eq!(stored, [[Some(value.clone())]], "{kind:?}: {sql:?}");
        connection.commit().unwrap();
        if route == 0 {
            let query =
                pasted(&format!("select v from log where {condition} and v = {place}"), &value, dialect).unwrap();
            let read = connect(&db).read(&query).unwrap().read();
            let chunk = read.unwrap_or_else(|error| panic!("{kind:?}: {query:?}: {error}")).expect(&query);
            assert_eq!(chunk.columns[0].as_string_view().value(0), value, "{kind:?}: {query:?}");
        }
        arrived += 1;
    }
    assert!(arrived > CASES * 3 / 4, "{kind:?} refused all but {arrived}");
}

#[test]
fn a_value_arrives_intact_or_is_refused() {
    [Kind::Sqlite, Kind::Postgres, Kind::MariaDb].into_iter().for_each(check);
}

#[test]
fn a_value_arrives_intact_or_is_refused_by_odbc() {
    [Kind::PostgresByOdbc, Kind::MariaDbByOdbc].into_iter().for_each(check);
}

#[test]
fn bound_text_is_compared_with_a_number_or_a_date_as_a_literal_is() {
    for kind in [Kind::Sqlite, Kind::Postgres, Kind::MariaDb] {
        let db = prepared(
            kind,
            "create table t (id int, day date); insert into t values (9, '2026-01-01'), (10, '2026-01-02'), (11, '2026-01-03')",
        );
        let mut connection = connect(&db);
        connection.begin().unwrap();
        for (sql, value) in [("delete from t where id < §", "010"), ("delete from t where day in (§);", "2026-01-03")]
        {
            let sql = pasted(sql, value, connection.kind().syntax).unwrap();
            assert_eq!(rowkeep_sql::bindable(&sql, connection.kind().syntax).len(), 1);
            connection.execute(&sql).unwrap();
        }
        connection.commit().unwrap();
        assert_eq!(db.rows("select id from t"), ["10"]);
    }
}
