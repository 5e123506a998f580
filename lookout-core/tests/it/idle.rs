//! Commands that stop working and do not end, with and without a view of their processes.

use host_core::sim::Script;
use lookout_core::{Activity, Doing, Idle, Stdin};

use crate::support::{config, play, seconds};

const SUMMARY: &str = "test_queue.py ....\n\n===== 4 passed in 0.04s =====\n";
const MENU: &str = "\x1b[?25l◆  Choose a starter\n│  ● Blog\n│  ○ Shop\n└\n";

/// Each process is the child of the one before.
fn chain(processes: &[(&str, Doing)]) -> Vec<Activity> {
    let process = |(&(words, doing), id): (&(&str, Doing), u32)| {
        let mut process = Activity::new(id, words.split(' '));
        process.parent = Some(id - 1);
        process.doing = doing;
        process
    };
    processes.iter().zip(1..).map(process).collect()
}

fn listening(mut processes: Vec<Activity>, at: usize) -> Vec<Activity> {
    processes[at].ports = vec![8000];
    processes
}

/// What the lookout finds, within 15 s, in a command that prints `output` and then stays silent.
#[track_caller]
fn idle_with(stdin: Stdin, command: &str, output: &str, processes: Vec<Activity>) -> Option<Idle> {
    let script = Script::new().processes(processes).wait(seconds(1.0)).stdout(output);
    let ran = play(command, config("", stdin), script.wait(seconds(600.0)).exit(0));
    assert!(ran.stop().is_none() && ran.reports.len() <= 1, "{ran:?}");
    let notice = ran.suspect()?;
    assert!(notice.elapsed <= seconds(16.0), "{notice}");
    notice.idle.clone()
}

#[track_caller]
fn idle(command: &str, output: &str, processes: Vec<Activity>) -> Option<Idle> {
    idle_with(Stdin::OpenPipe, command, output, processes)
}

#[test]
fn a_read_an_editor_and_a_pager_wait_for_input_whatever_they_print() {
    for last in
        [("python3", Doing::ReadingInput), ("vim", Doing::Waiting), ("less", Doing::Waiting)]
    {
        let processes = chain(&[("git", Doing::Waiting), last]);
        assert_eq!(idle("./go", "", processes.clone()), Some(Idle::AwaitsInput));
        assert_eq!(idle_with(Stdin::Terminal, "./go", "", processes), None);
    }
}

#[test]
fn computing_sleeping_and_waiting_for_a_child_raise_nothing() {
    for processes in [
        chain(&[("python3", Doing::Working)]),
        chain(&[("sh", Doing::Waiting), ("sleep 600", Doing::Sleeping)]),
        chain(&[("wrapper", Doing::ReadingInput), ("cc", Doing::Working)]),
    ] {
        for output in ["", "Does it match? ", MENU, "\x1b[?1049h", SUMMARY] {
            assert_eq!(idle("./go", output, processes.clone()), None, "{output:?}");
        }
    }
    let forwards_input = chain(&[("wrapper", Doing::ReadingInput), ("curl", Doing::Waiting)]);
    assert_eq!(idle("./go", "", forwards_input), None);
}

#[test]
fn work_between_two_samples_counts() {
    let reader_that_has = |change: fn(&mut Activity, u32)| {
        let at_second = |script: Script, second| {
            let mut processes = chain(&[("java", Doing::ReadingInput)]);
            change(&mut processes[0], second);
            script.processes(processes).wait(seconds(1.0))
        };
        play("./go", config("", Stdin::OpenPipe), (1..60).fold(Script::new(), at_second).exit(0))
    };
    assert_eq!(reader_that_has(|it, second| it.processor = seconds(0.2) * second).reports, []);
    assert_eq!(reader_that_has(|it, second| it.bytes = 100 * u64::from(second)).reports, []);
    assert_eq!(reader_that_has(|_, _| {}).reports.len(), 1);
}

#[test]
fn an_idle_server_is_reported_with_its_port() {
    for processes in [
        listening(chain(&[("npm run dev", Doing::Waiting), ("node app.js", Doing::Waiting)]), 1),
        listening(chain(&[("python3 manage.py runserver", Doing::Sleeping)]), 0),
    ] {
        assert_eq!(idle_with(Stdin::Closed, "./go", "", processes), Some(Idle::Serves(vec![8000])));
    }
}

#[test]
fn testing_against_ones_own_server_raises_nothing() {
    let server = || listening(chain(&[("sh", Doing::Waiting), ("node app.js", Doing::Waiting)]), 1);
    let mut beside_a_client = server();
    let mut client = Activity::new(3, ["node", "smoke.js"]);
    client.parent = Some(1);
    beside_a_client.push(client);
    let mut calling_itself = server();
    calling_itself[1].peer_ports = vec![8000];

    for (command, processes) in [
        ("npm test", server()),
        ("./go", beside_a_client),
        ("./go", calling_itself),
        ("./go", listening(chain(&[("python3 smoke.py", Doing::Sleeping)]), 0)),
        ("./go", listening(chain(&[("python3 -m pytest", Doing::Waiting)]), 0)),
    ] {
        assert_eq!(idle(command, "", processes.clone()), None, "{processes:?}");
    }
}

#[test]
fn a_runner_that_outlives_its_summary_is_suspect() {
    let after_a_flood = "a line of a long report\n".repeat(5000) + SUMMARY;
    let with_advice = format!("{SUMMARY}Something keeps the process alive.\n");
    let runner = || chain(&[("sh", Doing::Waiting), ("python3 -m pytest", Doing::Sleeping)]);
    for (command, output, processes) in [
        ("pytest", SUMMARY, vec![]),
        ("pytest", &after_a_flood, vec![]),
        ("npm test", &with_advice, vec![]),
        ("./ci.sh", SUMMARY, vec![]),
        ("./ci.sh && ./deploy.sh", &with_advice, runner()),
    ] {
        assert_eq!(idle(command, output, processes), Some(Idle::OutlivesItsTests), "{command}");
    }
}

#[test]
fn silence_in_a_suite_or_in_a_later_step_is_no_alarm() {
    let cargo =
        "test result: ok. 3 passed; 0 failed\n\n     Running tests/slow.rs\n\nrunning 1 test\n";
    for (command, output) in [
        ("pytest", "collected 4 items\ntest_queue.py .."),
        ("cargo test", cargo),
        ("pytest && ./build.sh", SUMMARY),
        ("pytest; sleep 600", SUMMARY),
        ("./ci.sh", &format!("{SUMMARY}Building the manual\n")),
    ] {
        assert_eq!(idle(command, output, vec![]), None, "{command}");
    }
}

#[test]
fn from_text_alone_the_terminals_state_shows_a_wait() {
    for (output, waits) in [
        ("\x1b[?1049h\x1b[Hfirst line\n~\n", true),
        ("\x1b[?1049hfirst line\n\x1b[?1049l", false),
        (MENU, true),
        (&format!("{MENU}\x1b[?25h"), false),
        ("\x1b[?25lone\ntwo\n⠋ Bundling", false),
        ("\x1b[?25lone\ntwo\n━━━━ 40%", false),
        ("Şifre: ", true),
        ("続行しますか？", true),
        ("(Pdb) ", true),
        ("Compiling shop... ", false),
    ] {
        assert_eq!(idle("./go", output, vec![]).is_some(), waits, "{output:?}");
    }
}
