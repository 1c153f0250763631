//! Work that is done one piece at a time, in the order of arrival.

use futures::future::BoxFuture;
use tokio::sync::{Mutex, mpsc, oneshot};

pub struct Queue {
    pub inlet: Inlet,
    receiver: Mutex<mpsc::UnboundedReceiver<BoxFuture<'static, ()>>>,
}

/// Adds to a [`Queue`].
#[derive(Clone, Debug)]
pub struct Inlet(mpsc::UnboundedSender<BoxFuture<'static, ()>>);

impl Inlet {
    pub fn push(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.0.send(Box::pin(work)).ok();
    }
}

impl Queue {
    pub fn new() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self { inlet: Inlet(sender), receiver: Mutex::new(receiver) }
    }

    pub fn push(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.inlet.push(work);
    }

    /// Completes when all that is queued by now is done.
    pub fn drained(&self) -> impl Future<Output = ()> + use<> {
        let (done, wait) = oneshot::channel();
        self.push(async move { done.send(()).unwrap_or_default() });
        async { wait.await.unwrap_or_default() }
    }

    /// Never completes.
    pub async fn run(&self) {
        let mut receiver = self.receiver.lock().await;
        while let Some(work) = receiver.recv().await {
            work.await;
        }
    }
}
