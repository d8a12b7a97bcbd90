//! A relay in front of the emulator, at which chosen requests go wrong.

use std::{
    io::{self, Read as _, Write as _},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use crate::support::until;

const DENIAL: &str = "HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n\
    <ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fault {
    /// The request is carried out, and its answer never comes.
    Silence,
    /// It is refused.
    Denial,
}

#[derive(Default)]
struct Plan {
    /// The texts by which the requests are known.
    faults: Vec<(&'static str, Fault)>,
    silenced: usize,
}

pub(super) struct Snag {
    pub(super) endpoint: String,
    plan: Arc<Mutex<Plan>>,
}

impl Snag {
    pub(super) fn before(emulator: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let (server, plan) = (emulator.replace("http://", ""), Arc::<Mutex<Plan>>::default());
        let shared = plan.clone();
        thread::spawn(move || {
            for client in listener.incoming() {
                relay(client.unwrap(), TcpStream::connect(&server).unwrap(), shared.clone());
            }
        });
        Self { endpoint, plan }
    }

    /// From now on, the requests that hold one of `texts` meet `fault`, and no others any.
    pub(super) fn set(&self, fault: Fault, texts: &[&'static str]) {
        let faults = texts.iter().map(|text| (*text, fault)).collect();
        *self.plan.lock().unwrap() = Plan { faults, silenced: 0 };
    }

    pub(super) fn until_silenced(&self, count: usize) {
        until("the requests are carried out", || {
            (self.plan.lock().unwrap().silenced >= count).then_some(())
        });
    }
}

fn relay(mut client: TcpStream, mut server: TcpStream, plan: Arc<Mutex<Plan>>) {
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    let (mut requests, mut upstream) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    let is_silent = Arc::new(AtomicBool::new(false));
    let (silence, faults) = (is_silent.clone(), plan.clone());
    thread::spawn(move || -> io::Result<()> {
        let mut buffer = [0; 16 << 10];
        while let Ok(length @ 1..) = requests.read(&mut buffer) {
            let text = String::from_utf8_lossy(&buffer[..length]);
            let met = faults.lock().unwrap().faults.iter().find(|it| text.contains(it.0)).copied();
            match met {
                Some((_, Fault::Denial)) => {
                    requests.write_all(DENIAL.as_bytes())?;
                    break;
                }
                Some((_, Fault::Silence)) => silence.store(true, Ordering::SeqCst),
                None => {}
            }
            upstream.write_all(&buffer[..length])?;
        }
        upstream.shutdown(Shutdown::Both)
    });
    thread::spawn(move || -> io::Result<()> {
        let mut buffer = [0; 16 << 10];
        while let Ok(length @ 1..) = server.read(&mut buffer) {
            if is_silent.load(Ordering::SeqCst) {
                plan.lock().unwrap().silenced += 1;
                return io::copy(&mut server, &mut io::sink()).map(drop);
            }
            client.write_all(&buffer[..length])?;
        }
        client.shutdown(Shutdown::Both)
    });
}
