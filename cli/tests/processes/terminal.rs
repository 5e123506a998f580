//! The keyboard, on a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::Child;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::project::{BINARY, Project, is_running, wait_until};

/// An interactive bash on a pseudo-terminal.
struct Terminal {
    shell: Child,
    master: File,
    screen: String,
}

impl Terminal {
    fn running(project: &Project, wrapper: &str, script: &str) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let device = ptsname(&master, Vec::new()).unwrap();
        rustix::io::ioctl_fionbio(&master, true).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        // The first terminal that a new session opens becomes its own.
        let start = r#"$SIG{INT} = $SIG{QUIT} = "DEFAULT"; setsid; open STDIN, "+<", shift; open STDOUT, ">&", STDIN; open STDERR, ">&", STDIN; exec qw(bash --norc --noediting -i)"#;
        let mut perl = project.command("perl");
        perl.args(["-MPOSIX", "-e", start]).arg(std::ffi::OsStr::from_bytes(device.as_bytes()));
        let shell = perl
            .envs([("DECKWATCH", BINARY), ("SCRIPT", script), ("HISTFILE", ""), ("TERM", "vt100")])
            .spawn()
            .unwrap();
        let mut terminal = Self { shell, master: master.into(), screen: String::new() };
        terminal.expect("bash-");
        terminal.press(&format!("$DECKWATCH {wrapper} -- sh -c \"$SCRIPT\"\n"));
        terminal
    }

    fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits for `wanted`, and gives what came before it.
    #[track_caller]
    fn expect(&mut self, wanted: &str) -> String {
        wait_until(|| {
            let _ = self.master.read_to_string(&mut self.screen);
            self.screen.contains(wanted)
        });
        let (before, after) = self
            .screen
            .split_once(wanted)
            .map(|(before, after)| (before.to_owned(), after.to_owned()))
            .unwrap();
        self.screen = after;
        before
    }

    fn status(&mut self) -> String {
        self.expect("bash-");
        self.press("echo \"status $((0 + $?))\"=\n");
        self.expect("\nstatus ");
        self.expect("=")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = (self.shell.kill(), self.shell.wait());
    }
}

#[test]
fn the_user_can_answer_and_suspend() {
    for wrapper in ["run", "checkpoint"] {
        let project = Project::new();
        let script = r#"printf 'Passphrase: '; read a; echo "got $a"; read b; echo "then $b""#;
        let mut terminal = Terminal::running(&project, wrapper, script);
        terminal.expect("Passphrase: ");
        terminal.press("sesame\n");
        terminal.expect("got sesame");
        terminal.press("\x1a");
        terminal.expect("Stopped");
        terminal.press("fg\nmore\n");
        terminal.expect("then more");
        assert_eq!(terminal.status(), "0");
    }
}

#[test]
fn each_ctrl_c_arrives_once_and_the_command_decides_what_it_means() {
    let counter = r#"exec perl -e '$| = 1; $SIG{INT} = sub { print "press ", ++$count, ".\n" };
        print "ready\n"; select undef, undef, undef, 0.05 until -e "go"; exit $count'"#;
    for wrapper in ["run", "checkpoint"] {
        let project = Project::new();
        let mut terminal = Terminal::running(&project, wrapper, counter);
        terminal.expect("ready");
        for press in 1..=3 {
            terminal.press("\x03");
            terminal.expect(&format!("press {press}."));
        }
        project.write("go", "");
        assert_eq!(terminal.status(), "3");
    }
}

#[test]
fn ctrl_c_ends_the_command_and_spares_its_background_job_as_a_shell_does() {
    let script = r#"sh -c 'echo $$ > server; exec sleep 600' & echo $$ > pid; read line"#;
    for wrapper in ["run", "checkpoint"] {
        let project = Project::new();
        let mut terminal = Terminal::running(&project, wrapper, script);
        let pids = [project.pid("pid"), project.pid("server")];
        terminal.press("\x03");
        assert_eq!(terminal.status(), "130");
        assert_eq!(pids.map(is_running), [false, true]);
    }
}

#[test]
fn wait_keeps_a_live_line_until_ctrl_c() {
    let project = Project::new();
    let mut terminal = Terminal::running(&project, "wait --file never", "true");
    terminal.expect("s of 1m · file never: no such file");
    terminal.press("\x03");
    terminal.expect("^C");
    assert_eq!(terminal.status(), "130");
}
