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

use super::{Home, plane};

#[derive(Clone)]
pub(crate) struct Gate {
    /// The sandbox's kubeconfig, pointed at the relay.
    pub(crate) kubeconfig: String,
    closed: Arc<(Mutex<bool>, Condvar)>,
    dropping: Arc<AtomicBool>,
    server: Arc<Mutex<String>>,
    clients: Arc<Mutex<Vec<TcpStream>>>,
}

impl Gate {
    pub(crate) fn new() -> Self {
        Self::before(plane())
    }

    /// In front of `home`'s sandbox, which must run.
    pub(crate) fn before(home: &Home) -> Self {
        let (server, listener) = (address(home), TcpListener::bind("127.0.0.1:0").unwrap());
        let kubeconfig = fs_err::read_to_string(home.sandbox_file("kubeconfig")).unwrap();
        let kubeconfig = kubeconfig.replace(&server, &listener.local_addr().unwrap().to_string());

        let (closed, dropping, clients) = Default::default();
        let gate = Self { kubeconfig, closed, dropping, server: Arc::new(server.into()), clients };
        let inner = gate.clone();
        thread::spawn(move || listener.incoming().for_each(|client| inner.admit(client.unwrap())));
        gate
    }

    fn admit(&self, client: TcpStream) {
        let mut clients = self.clients.lock().unwrap();
        if !self.dropping.load(Ordering::Relaxed)
            && let Ok(server) = TcpStream::connect(&*self.server.lock().unwrap())
        {
            clients.push(client.try_clone().unwrap());
            relay(client, server, self.closed.clone());
        }
    }

    /// Hangs up on the connections that are open.
    pub(crate) fn cut(&self) {
        self.clients.lock().unwrap().drain(..).for_each(|it| drop(it.shutdown(Shutdown::Both)));
    }

    /// Follows a sandbox that has been restarted to its new port.
    pub(crate) fn follow(&self, home: &Home) {
        let server = address(home);
        *self.server.lock().unwrap() = server;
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

fn address(home: &Home) -> String {
    let status = home.plumb("sandbox status --json").json();
    status["server"].as_str().unwrap().trim_start_matches("https://").into()
}

fn relay(mut client: TcpStream, mut server: TcpStream, closed: Arc<(Mutex<bool>, Condvar)>) {
    let (mut requests, mut upstream) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    thread::spawn(move || {
        let _ = io::copy(&mut requests, &mut upstream);
        upstream.shutdown(Shutdown::Both)
    });
    thread::spawn(move || -> io::Result<()> {
        let mut buffer = [0; 16 << 10];
        while let Ok(length @ 1..) = server.read(&mut buffer) {
            drop(closed.1.wait_while(closed.0.lock().unwrap(), |closed| *closed));
            client.write_all(&buffer[..length])?;
        }
        client.shutdown(Shutdown::Both)
    });
}
