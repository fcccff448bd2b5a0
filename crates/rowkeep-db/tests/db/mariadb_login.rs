//! Passwords, TLS and sockets on MariaDB.

use rowkeep_core::Result;
use rowkeep_db::Address;
use rowkeep_testkit::{CA, Kind, TestDb, setting};

use crate::harness::{assert_fails, open};

fn is_encrypted(url: &str) -> Result<bool> {
    let mut connection = open(url)?;
    connection.begin()?;
    let rows = connection.call(&["SHOW STATUS LIKE 'Ssl_cipher'".into()], &[])?.unwrap();
    Ok(rows[0][1].as_ref().is_some_and(|cipher| !cipher.is_empty()))
}

/// The URL for a new user of the database.
fn new_user(db: &TestDb, terms: &str) -> String {
    let name = db.rows("SELECT DATABASE()").remove(0);
    db.run(&format!("CREATE USER {name} {terms}; GRANT ALL ON {name}.* TO {name}"));
    db.url().replace("root", &name)
}

#[test]
fn tls_modes_mean_what_they_do_in_mysql() {
    let db = TestDb::new(Kind::MariaDb);
    let authority = setting(CA);
    let stranger = authority.replace("ca.crt", "client.crt");
    for (host, query, outcome) in [
        ("127.0.0.1", String::new(), Ok(true)),
        ("127.0.0.1", "ssl-mode=DISABLED".into(), Ok(false)),
        ("127.0.0.1", "ssl_mode=required".into(), Ok(true)),
        ("127.0.0.1", format!("ssl-mode=verify_ca&ssl-ca={authority}"), Ok(true)),
        ("localhost", format!("ssl-mode=verify_identity&ssl-ca={authority}"), Ok(true)),
        ("127.0.0.1", format!("ssl-mode=verify_identity&ssl-ca={authority}"), Err("TLS failed")),
        ("localhost", "ssl-mode=verify_identity".into(), Err("TLS failed")),
        ("localhost", format!("ssl-ca={stranger}"), Err("TLS failed")),
        ("localhost", "ssl-mode=verify_ca".into(), Err("needs the authority's certificate")),
        ("localhost", format!("ssl-ca={authority}.missing"), Err("cannot read the file of ssl-ca")),
    ] {
        let found = is_encrypted(&format!("{}?{query}", db.url().replace("127.0.0.1", host)));
        match outcome {
            Ok(expected) => assert_eq!(found, Ok(expected), "{query}"),
            Err(words) => assert!(!assert_fails(found, words).is_transient()),
        }
    }
}

#[test]
fn client_certificate() {
    let db = TestDb::new(Kind::MariaDb);
    let authority = setting(CA);
    let url = new_user(&db, "REQUIRE X509");
    let files = authority.replace("ca.crt", "client");
    assert_fails(open(&url), "Access denied");
    assert_eq!(is_encrypted(&format!("{url}?ssl-cert={files}.crt&ssl-key={files}.key")), Ok(true));
}

#[test]
fn password_is_used_and_never_shown() {
    let db = TestDb::new(Kind::MariaDb);
    let url = new_user(&db, "IDENTIFIED BY 's3cret@/'");
    for with_password in [url.replace('@', ":s3cret%40%2F@"), format!("{url}?password=s3cret%40%2F")] {
        open(&with_password).unwrap();
        assert_eq!(Address::parse(&with_password).unwrap().unwrap().to_string(), url);
    }
    for (wrong, words) in [
        (url.replace('@', ":s3cret@"), "Access denied"),
        (url.replace('@', ":s3cret/x@"), "an @ after the host"),
        (url.replace('@', ":s3cret?x@"), "port is not a number"),
        (format!("{url}?pasword=s3cret"), "not one of"),
        (format!("{url}?ssl-mode=s3cret"), "ssl-mode is not"),
        ("mariadb://me:s3cret@127.0.0.1".into(), "names no database"),
    ] {
        assert!(!assert_fails(open(&wrong), words).to_string().contains("s3cret"));
    }
}

#[test]
fn unix_socket() {
    let db = TestDb::new(Kind::MariaDb);
    let facts = db.rows("SELECT DATABASE(), @@socket").remove(0);
    let (name, socket) = facts.split_once('|').unwrap();
    assert_eq!(is_encrypted(&format!("mariadb://root@/{name}?socket={socket}")), Ok(false));
}
