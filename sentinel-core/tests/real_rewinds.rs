//! Rewinds beside real SQLite, Mercurial and Python. `scripts/suites/sentinel` runs them.

#[allow(dead_code, reason = "these tests use a part")]
#[path = "it/disk/project.rs"]
mod project;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use project::{Scene, names, reasons};
use sentinel_core::checkpoint::Reason;

const OPEN: &str = "import os, sqlite3; db = sqlite3.connect('shop.db', isolation_level=None)";
const FILL: &str = "pragma journal_mode = wal; create table sales(note);
    with recursive n(i) as (select 1 union all select i + 1 from n where i < 300)
    insert into sales select zeroblob(2000) from n";
const THIN: &str = "delete from sales where rowid > 100; vacuum; pragma wal_checkpoint(truncate);
    insert into sales values('late')";

/// A command that runs `statements` and dies, so that the database's log stays.
fn sql(statements: &str) -> String {
    format!("python3 -c \"{OPEN}; db.executescript('''{statements};'''); os._exit(0)\"")
}

fn soundness_and_rows(scene: &Scene) -> String {
    let queries = "['pragma integrity_check', 'select count(*) from sales']";
    scene.sh(&format!(
        "python3 -c \"{OPEN}; print(*(db.execute(it).fetchone()[0] for it in {queries}))\""
    ))
}

#[test]
fn sqlite_is_wholly_old_or_wholly_new() {
    for (ignored, expected) in
        [("", "ok 300"), ("*-shm", "ok 300"), ("*-wal", "ok 101"), ("*.db", "ok 101")]
    {
        let scene = Scene::new(&format!("echo '{ignored}' > .gitignore; {}", sql(FILL)));
        let report = scene.force(scene.run(&sql(THIN)));
        assert_eq!(soundness_and_rows(&scene), expected, "{ignored}: {report}");
    }
}

#[test]
fn a_database_that_a_server_holds_is_left() {
    let scene = Scene::new(&sql(FILL));
    let mut server = Command::new("python3")
        .args([
            "-c",
            &format!("{OPEN}; db.execute('select 1 from sales limit 0'); input('ready\\n')"),
        ])
        .current_dir(&scene.root)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let report = scene.force(scene.run(&sql(THIN)));
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(reasons(&report.conflicts).contains(&("shop.db", Reason::InUse)), "{report}");
    assert_eq!(soundness_and_rows(&scene), "ok 101");
}

#[test]
fn mercurial_keeps_its_history() {
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/../.tools/sentinel-python/bin/hg");
    let hg = format!("env HGUSER=test HGRCPATH= HGPLAIN=1 '{program}'");
    let scene = Scene::new(&format!("{hg} init; echo 1 > a; {hg} commit -qAm first"));
    let id = scene.run(&format!("echo 2 > a; {hg} commit -qm second"));
    scene.sh(&format!("touch b; {hg} commit -qAm third"));
    assert_eq!(names(&scene.force(id).also_changed), [".hg"]);
    let after = scene.sh(&format!("{hg} verify -q; cat a; {hg} log -T '{{desc}} '"));
    assert_eq!(after, "1\nthird second first");
}

#[test]
fn python_does_not_run_the_bytecode_of_the_rewound_source() {
    let import = "env -u PYTHONDONTWRITEBYTECODE python3 -c 'import m; print(m.x)'";
    let scene = Scene::new("echo x = 1 > m.py");
    for _ in 0..3 {
        scene.rewind(scene.run(&format!("rm -rf __pycache__; echo x = 2 > m.py; {import}")));
        assert_eq!(scene.sh(import), "1");
    }
}
