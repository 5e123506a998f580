//! Signals that are sent to deckwatch.

use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::project::{Project, UNTIL_GO, WRAPPERS, is_running, wait_until};

#[test]
fn a_signal_is_passed_on_as_it_is() {
    let signals = [
        ("HUP", Signal::HUP),
        ("INT", Signal::INT),
        ("QUIT", Signal::QUIT),
        ("TERM", Signal::TERM),
        ("USR1", Signal::USR1),
    ];
    for wrapper in WRAPPERS {
        for (name, signal) in signals {
            let project = Project::new();
            let script = format!("trap 'echo {name} > got' {name}; echo $$ > pid; {UNTIL_GO}");
            let mut deckwatch = project.start(&project.words(wrapper, &script));
            project.pid("pid");
            kill_process(Pid::from_child(&deckwatch), signal).unwrap();
            assert_eq!(project.line("got"), name);
            project.write("go", "");
            assert!(deckwatch.wait().unwrap().success(), "{wrapper} {name}");
        }
    }
}

#[test]
fn a_clean_up_may_outlast_the_grace_period_of_a_stop() {
    let script =
        format!("trap 'sleep 4; echo saved; rm pid; exit 7' TERM INT; echo $$ > pid; {UNTIL_GO}");
    let mut runs = Vec::new();
    for wrapper in WRAPPERS {
        for as_ctrl_c in [false, true] {
            let project = Project::new();
            let deckwatch = project.start(&project.words(wrapper, &script));
            project.pid("pid");
            if as_ctrl_c {
                kill_process_group(Pid::from_child(&deckwatch), Signal::INT).unwrap();
            } else {
                kill_process(Pid::from_child(&deckwatch), Signal::TERM).unwrap();
            }
            runs.push((wrapper, project, deckwatch));
        }
    }
    for (wrapper, project, mut deckwatch) in runs {
        let status = deckwatch.wait().unwrap();
        assert!(!project.path("pid").exists(), "{wrapper}");
        if wrapper == "wait" {
            assert!(status.signal().is_some());
        } else {
            assert_eq!(status.code(), Some(7));
            assert!(project.read("../log").contains("saved\n"));
        }
    }
}

#[test]
fn ctrl_c_ends_a_calling_script() {
    for wrapper in WRAPPERS {
        let project = Project::new();
        let caller = ["bash", "-c", r#""$@"; echo > went-on"#, "bash"].map(String::from);
        let words = project.words(wrapper, "echo $$ > pid; exec sleep 600");
        let mut script = project.start(&[&caller[..], &words].concat());
        project.pid("pid");
        kill_process_group(Pid::from_child(&script), Signal::INT).unwrap();
        assert_eq!(script.wait().unwrap().signal(), Some(Signal::INT.as_raw()), "{wrapper}");
        assert!(!project.path("went-on").exists());
    }
}

#[test]
fn under_nohup_a_hang_up_ends_nothing() {
    for wrapper in WRAPPERS {
        let project = Project::new();
        let script = format!("trap 'echo > alive' USR1; echo $$ > pid; {UNTIL_GO}");
        let mut deckwatch =
            project.start(&[vec!["nohup".into()], project.words(wrapper, &script)].concat());
        project.pid("pid");
        kill_process_group(Pid::from_child(&deckwatch), Signal::HUP).unwrap();
        kill_process(Pid::from_child(&deckwatch), Signal::HUP).unwrap();
        // Its answer shows that the hang-up has been dealt with.
        kill_process(Pid::from_child(&deckwatch), Signal::USR1).unwrap();
        project.line("alive");
        project.write("go", "");
        assert!(deckwatch.wait().unwrap().success(), "{wrapper}");
    }
}

#[test]
fn killing_deckwatch_ends_every_descendant() {
    let script = r#"set -m; sleep 600 & echo $! > job
        (perl -MPOSIX -e 'setsid; system "echo $$ > daemon"; sleep 600' &)
        echo $$ > pid; wait"#;
    for wrapper in WRAPPERS {
        for signal in [Signal::KILL, Signal::TERM] {
            for send in [kill_process, kill_process_group] {
                let project = Project::new();
                let mut deckwatch = project.start(&project.words(wrapper, script));
                let pids = ["job", "daemon", "pid"].map(|name| project.pid(name));
                send(Pid::from_child(&deckwatch), signal).unwrap();
                assert_eq!(deckwatch.wait().unwrap().signal(), Some(signal.as_raw()), "{wrapper}");
                wait_until(|| !pids.into_iter().any(is_running));
            }
        }
    }
}
