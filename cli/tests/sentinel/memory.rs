//! `memory-1/` holds a project, and the `memory.json` that the first release wrote for it on
//! `verify --accept`. It is never rewritten.

use crate::project::Project;

const TEST_OUTPUT: &str = include_str!("memory-1/test.out");

#[test]
fn the_memory_of_the_first_release_opens_whole() {
    let project = Project::new(&[
        ("sentinel.config.toml", include_str!("memory-1/sentinel.config.toml")),
        ("lint.out", include_str!("memory-1/lint.out")),
        ("test.out", TEST_OUTPUT),
        ("../memory.json", include_str!("memory-1/memory.json")),
    ]);
    // This also makes the project's folder of state.
    assert_eq!(project.json("verify").1["outcome"], "failed");
    assert!(project.sh("cp ../memory.json \"$DECKWATCH_HOME\"/sentinel/*/").status.success());

    project.write("runs.txt", "");
    let (status, verdict) = project.json("verify");
    assert_eq!((status, &verdict["outcome"]), (0, &"known_failures".into()), "{verdict}");
    assert_eq!(project.read("runs.txt"), "ran\n", "it is known that the check writes this file");

    project.write("test.out", &format!("{TEST_OUTPUT}not ok 4 - ships\n"));
    assert_eq!(project.json("verify").1["outcome"], "failed");
}

#[cfg(target_os = "linux")]
#[test]
fn verify_does_not_read_an_unchanged_file_again() {
    const FILE_BYTES: u64 = 20_000_000;
    let config = "checks.beforeDone = [{ name = 'test', cmd = 'true' }]";
    let project = Project::new(&[("sentinel.config.toml", config)]);
    project.sh(&format!(
        "head -c {FILE_BYTES} /dev/zero > video; touch -d yesterday video; sleep 0.1"
    ));
    // The shell's count includes that of the children it has waited for.
    let bytes_read = || -> u64 {
        let script = "deckwatch verify >/dev/null 2>&1 && sed -n 's/^rchar: //p' /proc/$$/io >&2";
        project.stderr(&format!("{script}; true")).trim().parse().unwrap()
    };
    assert!(bytes_read() > FILE_BYTES);
    assert!(bytes_read() < FILE_BYTES);
}
