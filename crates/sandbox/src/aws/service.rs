//! The emulator as the supervisor runs it: started by a signal, and again if it has died.

use std::{convert::Infallible, io, sync::Arc};

use plumb_core::Problem;
use tokio::{
    net::TcpListener,
    signal::unix::{Signal, SignalKind, signal},
};

use super::{
    answer::Refusal,
    eks::Eks,
    folder::{self, Folder, Record},
    front::Front,
    issuer::Issuer,
    journal::{self, Journal},
    moto,
    net::{self, Port},
};
use crate::{
    layout::{self, Layout},
    setup::Setup,
};

pub(crate) struct Service {
    layout: Layout,
    folder: Folder,
    summons: Signal,
    /// Kept when moto dies, so that the next has the same address.
    listener: Option<Arc<TcpListener>>,
    running: Option<(moto::Process, Arc<Front>)>,
}

impl Service {
    /// The supervisor must own the folder, and not yet have said that it runs.
    pub(crate) fn new(layout: &Layout) -> io::Result<Self> {
        let (folder, summons) = (Folder::of(layout), signal(SignalKind::user_defined1())?);
        folder.clear()?;
        Ok(Self { layout: layout.clone(), folder, summons, listener: None, running: None })
    }

    pub(crate) async fn run(&mut self, setup: &Setup) -> Infallible {
        loop {
            self.await_summons().await;
            let Err(Problem { message, details, hints }) = self.emulate(setup).await;
            self.stop().await;
            // A command that finds no record gives up by itself.
            let _ = self.folder.clear();
            let _ = folder::put(&self.folder.record(), &Record::Failed { message, details, hints });
        }
    }

    /// Those who still know the address of an emulator that has died are told so meanwhile.
    async fn await_summons(&mut self) {
        let Some(listener) = &self.listener else {
            self.summons.recv().await;
            return;
        };
        let gone = |_| async {
            Refusal::invalid("the sandbox's emulator has stopped; see `plumb sandbox status`")
                .json()
        };
        tokio::select! {
            _ = self.summons.recv() => {}
            never = net::accept(listener, |caller| net::converse(caller, gone)) => match never {},
        }
    }

    pub(crate) async fn stop(&mut self) {
        if let Some((mut moto, front)) = self.running.take() {
            tokio::join!(moto.stop(), front.eks.stop());
        }
    }

    async fn emulate(&mut self, setup: &Setup) -> Result<Infallible, Problem> {
        let failed = |error: io::Error| Problem::caused("cannot start the emulator of AWS", &error);
        let program = layout::read_json(&self.folder.program()).map_err(failed)?;
        let program =
            program.ok_or_else(|| Problem::new("no command has asked for the emulator"))?;
        let (process, moto) = moto::Process::start(&program, &self.layout).await?;

        let listener = match self.listener.clone() {
            Some(listener) => listener,
            None => Arc::new(Port::reserve().and_then(Port::listen).map_err(failed)?),
        };
        self.listener = Some(listener.clone());
        let endpoint = format!("http://{}", listener.local_addr().map_err(failed)?);
        let issuer = Issuer::new(&self.folder).map_err(failed)?;
        let journal = Journal::create(&self.layout.log(journal::LOG)).map_err(failed)?;
        let eks = Eks::new(self.folder.clone(), setup.clone(), &endpoint, &issuer.url);
        let (process, front) = self.running.insert((process, Front::new(moto, eks, journal)));
        folder::put(&self.folder.record(), &Record::Running { endpoint }).map_err(failed)?;
        tokio::select! {
            problem = process.death() => Err(problem),
            never = front.serve(&listener) => match never {},
            never = issuer.serve() => match never {},
        }
    }
}
