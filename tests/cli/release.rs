//! `scripts/release`, on the binary under test.

use rowkeep_testkit::Kind;

use crate::sandbox::{BINARY, Sandbox};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/release");

#[test]
fn the_archive_is_whole_and_works() {
    let sandbox = Sandbox::new(Kind::Sqlite).with("DIST", "dist").with("GZIP_LEVEL", 1);
    let printed = sandbox.sh(&format!("'{SCRIPT}' '{BINARY}'")).expect(0).stdout;
    assert!(printed.contains(concat!("/dist/rowkeep-", env!("CARGO_PKG_VERSION"), "-")), "{printed}");
    let listing = sandbox.sh("cd dist && sha256sum -c *.sha256 && tar -tzf *.tar.gz | cut -d/ -f2-").expect(0).stdout;
    for file in [
        "bin/rowkeep",
        "share/man/man1/rowkeep.1",
        "share/bash-completion/completions/rowkeep",
        "share/zsh/site-functions/_rowkeep",
        "share/fish/vendor_completions.d/rowkeep.fish",
        "README.md",
        "docs/compatibility.md",
        "examples/nightly/job.yaml",
    ] {
        assert!(listing.lines().any(|line| line == file), "{file} is not in {listing}");
    }
    assert!(!listing.contains(".db") && !listing.contains(".rowkeep"), "{listing}");
}

#[test]
fn a_binary_that_loads_nothing_leaves_no_archive() {
    let sandbox = Sandbox::new(Kind::Sqlite).with("DIST", "dist");
    sandbox.write("idle", "#!/bin/sh\necho rowkeep 0.0.0\n");
    let complaint = sandbox.sh(&format!("chmod +x idle && '{SCRIPT}' idle")).expect(1).stderr;
    assert!(complaint.contains("the README's first load"), "{complaint}");
    assert!(!sandbox.path("dist").exists());
}
