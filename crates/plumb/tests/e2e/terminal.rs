//! An `up` on a real terminal.

use std::{
    fs::File,
    io::{Read as _, Write as _},
    process::Child,
    sync::{Arc, Mutex},
};

use rustix::{
    pty::{self, OpenptFlags},
    termios::{self, Winsize},
};
use serde_json::json;

use crate::support::{Project, cluster, until};

struct Terminal {
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    plumb: Child,
}

impl Terminal {
    fn run(project: &Project, arguments: &str) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let ours = pty::openpt(flags).unwrap();
        pty::unlockpt(&ours).unwrap();
        let size = Winsize { ws_row: 30, ws_col: 140, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&ours, size).unwrap();
        let theirs = pty::ioctl_tiocgptpeer(&ours, flags).unwrap();

        let mut command = project.command(arguments);
        command.env("TERM", "xterm").env("NO_COLOR", "1").env_remove("CI");
        command
            .stdin(theirs.try_clone().unwrap())
            .stdout(theirs.try_clone().unwrap())
            .stderr(theirs);
        let (plumb, screen) = (command.spawn().unwrap(), Arc::<Mutex<Vec<u8>>>::default());
        let (mut display, shown) = (File::from(ours.try_clone().unwrap()), screen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = display.read(&mut buffer) {
                shown.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { keyboard: ours.into(), screen, plumb }
    }

    /// Waits for a line that holds `phrase`, returns it, and forgets all before it.
    fn shows(&self, phrase: &str) -> String {
        until(&format!("the terminal shows `{phrase}`"), || {
            let mut screen = self.screen.lock().unwrap();
            let text = String::from_utf8_lossy(&screen).into_owned();
            let line = text.lines().find(|line| line.contains(phrase))?.to_owned();
            let end = screen.windows(phrase.len()).position(|it| it == phrase.as_bytes())?;
            screen.drain(..end + phrase.len());
            Some(line)
        })
    }

    fn answer(&mut self, answer: &str) {
        self.shows("Do you want to perform this update?");
        writeln!(self.keyboard, "{answer}").unwrap();
    }

    fn succeeds(mut self) -> bool {
        self.plumb.wait().unwrap().success()
    }
}

#[test]
fn an_up_asks_first_and_then_shows_what_it_waits_for() {
    let program = "Deployment('web', metadata=named('web'), spec=pods(annotations={'sandbox.plumb/fail': 'pull'}))";
    let project = Project::python("on-screen", program);

    let mut terminal = Terminal::run(&project, "up --sandbox");
    terminal.answer("details");
    terminal.shows("nginx");
    terminal.answer("no");
    assert!(!terminal.succeeds());
    assert_eq!(project.writes(), [""; 0]);

    let mut terminal = Terminal::run(&project, "up --sandbox");
    terminal.answer("yes");
    let row = terminal.shows("0 of 1 replicas are available");
    assert!(row.contains("└─") && row.contains("creating"), "{row}");
    let cure = json!({"spec": {"template": {"metadata": {"annotations": null}}}});
    cluster::edit(&project.path("deployments", "web"), &cure);
    terminal.shows("2 created");
    assert!(terminal.succeeds());
}

#[test]
fn a_pipe_gets_no_escape_codes() {
    let text =
        Project::python("piped", r"print('\x1b[31mred'); ConfigMap('a')").up().says(&["red"]);
    assert!(!text.contains('\x1b'), "{text:?}");
}
