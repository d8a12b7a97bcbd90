//! A child's output, line by line.

use std::{collections::VecDeque, io, process::ExitStatus, sync::Mutex, time::Duration};

use plumb_core::lock;
use plumb_tools::process::Child;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::sync::CancellationToken;

/// A longer line is delivered in pieces, so that output with no newline cannot fill the memory.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// How long an interrupted child has before it is killed.
const GRACE: Duration = Duration::from_secs(5);

/// How long what a child had open may outlast it. Only a daemon that it started makes that happen.
pub(crate) const LINGER: Duration = Duration::from_secs(2);

/// How many of a child's last lines an error shows.
const SHOWN_LINES: usize = 30;

/// The last lines that a child has printed, without colours.
#[derive(Default)]
pub(crate) struct Tail(Mutex<VecDeque<String>>);

impl Tail {
    pub(crate) fn push(&self, line: &str) {
        let mut lines = lock(&self.0);
        if lines.len() == SHOWN_LINES {
            lines.pop_front();
        }
        lines.push_back(console::strip_ansi_codes(line).into_owned());
    }

    /// Without the empty lines at either end.
    pub(crate) fn text(&self) -> String {
        let text = lock(&self.0).make_contiguous().join("\n");
        text.trim_matches('\n').to_owned()
    }
}

/// Waits for `child`, stopping it on `cancel`, and gives `sink` all that it prints.
pub(crate) async fn follow(
    child: Child,
    cancel: &CancellationToken,
    sink: impl Fn(String),
) -> io::Result<ExitStatus> {
    follow_apart(child, cancel, &sink, &sink).await
}

/// As [`follow`], with a sink for each stream.
pub(crate) async fn follow_apart(
    mut child: Child,
    cancel: &CancellationToken,
    on_stdout: impl Fn(String),
    on_stderr: impl Fn(String),
) -> io::Result<ExitStatus> {
    let (stdout, stderr) = (child.take_stdout(), child.take_stderr());
    let printing = async { tokio::join!(read(stdout, &on_stdout), read(stderr, &on_stderr)) };
    let exit = async {
        if cancel.run_until_cancelled(child.wait()).await.is_none() {
            child.stop(GRACE).await;
        }
        child.wait().await
    };
    tokio::pin!(printing, exit);
    tokio::select! {
        _ = &mut printing => exit.await,
        status = &mut exit => {
            let _ = tokio::time::timeout(LINGER, printing).await;
            status
        }
    }
}

pub(crate) async fn read(pipe: Option<impl AsyncRead + Unpin>, sink: &impl Fn(String)) {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return };
    let mut line = Vec::new();
    while let Ok(1..) = (&mut pipe).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await {
        sink(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned());
        line.clear();
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[tokio::test]
    async fn blank_invalid_and_unfinished_lines_all_arrive() {
        let lines = RefCell::new(Vec::new());
        read(Some(&b"one\r\n\n\xfftwo\nlast"[..]), &|line| lines.borrow_mut().push(line)).await;
        assert_eq!(lines.into_inner(), ["one", "", "\u{fffd}two", "last"]);
    }
}
