//! The workloads without I/O.

use crate::measure::{cpu, rss, BATCH};
use std::future::{poll_fn, Future};
use std::hint::black_box;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::task::yield_now;
use tokio::time::{sleep, Sleep};

const HOUR: Duration = Duration::from_secs(3600);

static PARKED: AtomicUsize = AtomicUsize::new(0);

async fn outer(a: usize) {
    let r = inner(a + 1).await;
    black_box(a + r);
}

async fn inner(b: usize) -> usize {
    PARKED.fetch_add(1, Relaxed);
    sleep(HOUR).await;
    b
}

pub async fn park(n: usize) {
    let (memory, start) = (rss(), cpu());
    for i in 0..n {
        tokio::spawn(outer(i));
    }
    while PARKED.load(Relaxed) < n {
        yield_now().await;
    }
    println!("ns {}", (cpu() - start).as_nanos() as f64 / n as f64);
    println!("bytes {}", rss().saturating_sub(memory) as f64 / n as f64);
}

pub async fn yields(n: usize) {
    let task = || async move {
        for _ in 0..n / BATCH {
            yield_now().await;
        }
    };
    let tasks: Vec<_> = (0..BATCH).map(|_| tokio::spawn(task())).collect();
    for t in tasks {
        t.await.unwrap();
    }
}

pub async fn pingpong(n: usize) {
    let (ping_tx, mut ping_rx) = mpsc::channel::<usize>(1);
    let (pong_tx, mut pong_rx) = mpsc::channel::<usize>(1);
    tokio::spawn(async move {
        while let Some(v) = ping_rx.recv().await {
            pong_tx.send(v + 1).await.unwrap();
        }
    });
    let mut v = 0;
    for _ in 0..n {
        ping_tx.send(v).await.unwrap();
        v = pong_rx.recv().await.unwrap();
    }
    assert_eq!(v, n);
}

pub async fn spawn(n: usize) {
    let mut tasks = Vec::with_capacity(BATCH);
    for _ in 0..n / BATCH {
        tasks.extend((0..BATCH).map(|_| tokio::spawn(yield_now())));
        for t in tasks.drain(..) {
            t.await.unwrap();
        }
    }
}

/// Keeps a future's body out of its caller. `#[inline(never)]` on an async fn
/// covers only the function that builds the future, not its poll.
struct NoInline<F>(F);

impl<F: Future> Future for NoInline<F> {
    type Output = F::Output;

    #[inline(never)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: the field is never moved out of a pinned NoInline.
        unsafe { self.map_unchecked_mut(|s| &mut s.0) }.poll(cx)
    }
}

async fn call1(v: i64) -> i64 {
    if v < 0 {
        yield_now().await; // never
    }
    v + 1
}

macro_rules! chain {
    ($($f:ident -> $g:ident),*) => { $(async fn $f(v: i64) -> i64 { NoInline($g(v)).await + 1 })* };
}
chain!(call8 -> call7, call7 -> call6, call6 -> call5, call5 -> call4, call4 -> call3, call3 -> call2, call2 -> call1);

pub async fn ready(n: usize) {
    let mut v = 0;
    for _ in 0..n {
        v = NoInline(call8(v)).await;
    }
    assert_eq!(v, 8 * n as i64);
}

pub fn deep(depth: usize, n: usize) -> Pin<Box<dyn Future<Output = usize> + Send>> {
    Box::pin(async move {
        if depth > 1 {
            return deep(depth - 1, n).await + 1;
        }
        for _ in 0..n {
            yield_now().await;
        }
        1
    })
}

pub async fn timers(live: usize, n: usize) {
    // A Sleep lives inside its task's future, so arming one allocates nothing here either.
    let mut ring: Vec<Pin<Box<Option<Sleep>>>> = (0..live).map(|_| Box::pin(None)).collect();
    // A Sleep is armed by its first poll, which does nothing once the task's budget is spent.
    tokio::task::unconstrained(poll_fn(|cx| {
        for i in 0..n {
            let slot = &mut ring[i % live];
            slot.set(Some(sleep(HOUR))); // drops, and so cancels, the old one
            assert!(slot.as_mut().as_pin_mut().unwrap().poll(cx).is_pending());
        }
        Poll::Ready(())
    }))
    .await
}
