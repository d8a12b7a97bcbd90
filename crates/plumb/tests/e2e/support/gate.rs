//! A relay in front of the API server that can hold back its answers, or hang up.

use std::{
    io::{self, Read as _, Write as _},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use super::plane;

pub(crate) struct Gate {
    /// The sandbox's kubeconfig, pointed at the relay.
    pub(crate) kubeconfig: String,
    closed: Arc<(Mutex<bool>, Condvar)>,
    dropping: Arc<AtomicBool>,
}

impl Gate {
    pub(crate) fn new() -> Self {
        let status = plane().plumb("sandbox status --json").json();
        let server = status["server"].as_str().unwrap().trim_start_matches("https://").to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let kubeconfig = fs_err::read_to_string(plane().sandbox_file("kubeconfig")).unwrap();
        let kubeconfig = kubeconfig.replace(&server, &listener.local_addr().unwrap().to_string());

        let closed = Arc::<(Mutex<bool>, Condvar)>::default();
        let dropping = Arc::<AtomicBool>::default();
        let gate = Self { kubeconfig, closed: closed.clone(), dropping: dropping.clone() };
        thread::spawn(move || {
            for client in listener.incoming().filter(|_| !dropping.load(Ordering::Relaxed)) {
                relay(client.unwrap(), TcpStream::connect(&server).unwrap(), closed.clone());
            }
        });
        gate
    }

    /// Whether it hangs up on new connections.
    pub(crate) fn set_dropping(&self, dropping: bool) {
        self.dropping.store(dropping, Ordering::Relaxed);
    }

    /// Requests still reach the server while the gate is closed.
    pub(crate) fn set_closed(&self, closed: bool) {
        *self.closed.0.lock().unwrap() = closed;
        self.closed.1.notify_all();
    }
}

fn relay(mut client: TcpStream, mut server: TcpStream, closed: Arc<(Mutex<bool>, Condvar)>) {
    let (mut requests, mut upstream) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    thread::spawn(move || {
        let _ = io::copy(&mut requests, &mut upstream);
        upstream.shutdown(Shutdown::Both)
    });
    thread::spawn(move || -> io::Result<()> {
        let mut buffer = [0; 16 << 10];
        while let length @ 1.. = server.read(&mut buffer)? {
            drop(closed.1.wait_while(closed.0.lock().unwrap(), |closed| *closed));
            client.write_all(&buffer[..length])?;
        }
        client.shutdown(Shutdown::Both)
    });
}
