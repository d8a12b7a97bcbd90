//! A relay in front of a server that can hold back its answers, or hang up.

use std::{
    io::{self, Read as _, Write as _},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Condvar, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering},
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
    pub(crate) address: String,
    sent: Arc<AtomicU64>,
    server: Arc<Mutex<String>>,
    clients: Arc<Mutex<Vec<TcpStream>>>,
}

impl Gate {
    pub(crate) fn new() -> Self {
        Self::before(plane())
    }

    /// In front of `home`'s sandbox, which must run.
    pub(crate) fn before(home: &Home) -> Self {
        let (server, kubeconfig) = (address(home), home.sandbox_file("kubeconfig"));
        let gate = Self::to(&server);
        let kubeconfig =
            fs_err::read_to_string(kubeconfig).unwrap().replace(&server, &gate.address);
        Self { kubeconfig, ..gate }
    }

    /// In front of any server on loopback.
    pub(crate) fn to(server: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let server = Arc::new(Mutex::new(server.to_owned()));
        let (kubeconfig, closed, dropping, sent, clients) = Default::default();
        let gate = Self { kubeconfig, closed, dropping, address, sent, server, clients };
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
            relay(client, server, self.closed.clone(), self.sent.clone());
        }
    }

    /// How many pieces clients have sent: about one for each request.
    pub(crate) fn sent(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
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

fn relay(
    mut client: TcpStream,
    mut server: TcpStream,
    closed: Arc<(Mutex<bool>, Condvar)>,
    sent: Arc<AtomicU64>,
) {
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    let (mut requests, mut upstream) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    thread::spawn(move || {
        let mut buffer = [0; 16 << 10];
        while let Ok(length @ 1..) = requests.read(&mut buffer) {
            upstream.write_all(&buffer[..length])?;
            sent.fetch_add(1, Ordering::Relaxed);
        }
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
