//! Measures as the Go programs do in package peer.

use std::ffi::{c_int, c_long};
use std::future::Future;
use std::time::Duration;

pub const BATCH: usize = 1000;

/// Reports the CPU time of one operation, where `run(n)` performs `n` of them.
pub async fn measure<F>(time: Duration, run: impl Fn(usize) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let timed = |batches: usize| {
        let (start, task) = (cpu(), tokio::spawn(run(batches * BATCH)));
        async move {
            task.await.unwrap();
            cpu() - start
        }
    };
    if let Ok(fixed) = std::env::var("BENCH_BATCHES") {
        timed(fixed.parse().unwrap()).await;
        return;
    }
    let (mut batches, mut took) = (1, timed(1).await);
    while took < time / 4 {
        batches *= 2;
        took = timed(batches).await;
    }
    batches = 1 + (batches as f64 * time.as_secs_f64() / took.as_secs_f64()) as usize;
    let took = timed(batches).await;
    println!("ns {}", took.as_nanos() as f64 / (batches * BATCH) as f64);
}

pub fn cpu() -> Duration {
    const CLOCK_PROCESS_CPUTIME_ID: c_int = 2;
    extern "C" {
        fn clock_gettime(clock: c_int, timespec: *mut [c_long; 2]) -> c_int;
    }
    let mut now = [0; 2];
    // SAFETY: a timespec is two longs, and the call only writes to it.
    assert_eq!(unsafe { clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &mut now) }, 0);
    Duration::new(now[0] as u64, now[1] as u32)
}

pub fn rss() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status.split_whitespace().skip_while(|&w| w != "VmRSS:");
    words.nth(1).unwrap().parse::<usize>().unwrap() * 1024
}
