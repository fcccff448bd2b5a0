//! Reading and showing addresses.

use std::path::Path;

use proptest::prelude::*;
use rowkeep_db::Address;

use crate::harness::assert_fails;

fn shown(text: &str) -> Option<String> {
    Address::parse(text).unwrap().map(|address| address.to_string())
}

#[test]
fn address_is_shown_without_its_password_and_reads_back() {
    for (text, expected) in [
        ("postgresql://ann:secret@db:5433/shop", "postgres://ann@db:5433/shop"),
        ("postgres://ann:sec@ret@[::1]/shop", "postgres://ann@[::1]/shop"),
        ("postgres:///shop?password=secret&host=/run&sslpassword=secret&port=1", "postgres:///shop?host=/run&port=1"),
        ("postgres://:secret@db?pass%77ord=secret", "postgres://db"),
        ("sqlite:shop", "sqlite:shop"),
        ("sqlite:////data/shop", "sqlite:/data/shop"),
        ("data/Shop.SQLite3", "sqlite:data/Shop.SQLite3"),
    ] {
        assert_eq!(shown(text).as_deref(), Some(expected));
        assert_eq!(shown(expected).as_deref(), Some(expected));
        assert!(!format!("{:?}", Address::parse(text)).contains("secret"));
    }
}

#[test]
fn files_are_not_addresses() {
    assert_eq!(["out.csv", "db", "12:30.parquet", ""].map(shown), [None, None, None, None]);
}

#[test]
fn malformed_address_is_refused_without_its_password() {
    for (text, reason) in [
        ("postgres://ann:secret/x@db/shop", "%2F"),
        ("postgres://ann:1?secret=x@db/shop", "not one of"),
        ("postgres://ann:secret/shop", "port"),
        ("postgres://db?password=x&secret", "%26"),
        ("postgres://ann:secret@db?ssl_mode=require", "did you mean 'sslmode'"),
        ("postgres:ann:secret@db", "postgres://USER"),
        ("oracle://ann:secret@db/x.db", "'oracle:'"),
        ("odbc:PWD=secret", "needs DSN"),
        ("odbc:DSN=a;PWD={secret", "not closed"),
        ("odbc:DSN=a;PWD=a;secret", "braces"),
        ("odbc:DSN=a;PWD=secret;RowkeepDialect=db3", "db2|oracle"),
        ("sqlite::memory:", "needs a file"),
    ] {
        assert!(!assert_fails(Address::parse(text), reason).to_string().contains("secret"), "{text}");
    }
}

#[test]
fn only_a_relative_file_is_moved() {
    let moved = |text| Address::parse(text).unwrap().unwrap().relative_to(Path::new("/jobs")).to_string();
    let expected = ["sqlite:/jobs/a.db", "sqlite:/a.db", "postgres://db/a"];
    assert_eq!(["./a.db", "/a.db", "postgres://db/a"].map(moved), expected);
}

proptest! {
    #[test]
    fn whatever_parses_is_shown_in_a_stable_form(text in "(postgres://|sqlite:)([a1é:@/?&=%,.\\[\\]]|user=){0,12}") {
        if let Ok(Some(address)) = Address::parse(&text) {
            prop_assert_eq!(shown(&address.to_string()), Some(address.to_string()));
        }
    }
}
