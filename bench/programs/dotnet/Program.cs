// The workloads on C# async/await, all on one thread. Package peer describes the command line.

using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading.Channels;

// A single-threaded executor: every await resumes through this queue.
sealed class Loop : SynchronizationContext
{
    readonly Queue<(SendOrPostCallback, object?)> queue = new();
    readonly Thread owner = Thread.CurrentThread;

    public override void Post(SendOrPostCallback f, object? state)
    {
        if (Thread.CurrentThread != owner) Environment.FailFast("a continuation left the loop's thread");
        queue.Enqueue((f, state));
    }

    public void Run(Task main)
    {
        while (!main.IsCompleted)
        {
            var (f, state) = queue.Dequeue();
            f(state);
        }
        main.GetAwaiter().GetResult();
    }
}

static class Program
{
    const int Batch = 1000;
    const MethodImplOptions NoInline = MethodImplOptions.NoInlining;
    static readonly TimeSpan Hour = TimeSpan.FromHours(1);
    static readonly Loop loop = new();
    static long sink;

    static int Main(string[] args)
    {
        if (args.Length != 3 || !int.TryParse(args[1], out int size) || !int.TryParse(args[2], out int ms)) return Usage();
        var time = TimeSpan.FromMilliseconds(ms);
        SynchronizationContext.SetSynchronizationContext(loop);
        switch (args[0])
        {
            case "park": Park(size); break;
            case "yield": Measure(time, Yields); break;
            case "pingpong": Measure(time, PingPong); break;
            case "spawn": Measure(time, Spawn); break;
            case "ready": Measure(time, Ready); break;
            case "deep": Measure(time, async n => Check(await Deep(size, n) == size)); break;
            case "timers": Measure(time, n => Timers(size, n)); break;
            case "generator": Measure(time, Generator); break;
            default: return Usage();
        }
        return 0;
    }

    static int Usage()
    {
        Console.Error.WriteLine("usage: peer park|yield|pingpong|spawn|ready|deep|timers|generator SIZE MILLISECONDS");
        return 1;
    }

    static TimeSpan Cpu => Environment.CpuUsage.TotalTime;

    // Reports the CPU time of one operation, where run(n) performs n of them. It measures as
    // the Go programs do in package peer, after short calls until the JIT has nothing left to do.
    static void Measure(TimeSpan time, Func<int, Task> run)
    {
        TimeSpan Timed(int batches)
        {
            var start = Cpu;
            loop.Run(run(batches * Batch));
            return Cpu - start;
        }
        for (long compiled = -1; compiled != JitInfo.GetCompiledMethodCount();)
        {
            compiled = JitInfo.GetCompiledMethodCount();
            for (var start = Cpu; Cpu - start < time / 2;) Timed(1);
        }
        var (batches, took) = (1, Timed(1));
        while (took < time / 4) took = Timed(batches *= 2);
        batches = 1 + (int)Math.Min(batches * (time / took), int.MaxValue / Batch - 1);
        Console.WriteLine($"ns {Timed(batches).TotalNanoseconds / batches / Batch}");
    }

    static void Check(bool ok)
    {
        if (!ok) throw new InvalidOperationException("wrong result");
    }

    static long Rss()
    {
        GC.Collect(2, GCCollectionMode.Aggressive, blocking: true, compacting: true);
        return long.Parse(File.ReadAllText("/proc/self/statm").Split(' ')[1]) * Environment.SystemPageSize;
    }

    static async Task Outer(long a)
    {
        long r = await Inner(a + 1);
        sink += a + r;
    }

    static async Task<long> Inner(long b)
    {
        await Task.Delay(Hour);
        return b;
    }

    static void Park(int n)
    {
        // Nothing resumes, and capturing the loop would cost extra objects per await.
        SynchronizationContext.SetSynchronizationContext(null);
        _ = Outer(0); // load and compile everything first
        Rss();
        long before = Rss();
        var start = Cpu;
        for (int i = 0; i < n; i++) _ = Outer(i); // runs until it is parked
        var spent = Cpu - start;
        Console.WriteLine($"bytes {(double)(Rss() - before) / n}");
        Console.WriteLine($"ns {spent.TotalNanoseconds / n}");
        Check(Timer.ActiveCount > n);
    }

    static async Task Yields(int n)
    {
        static async Task Child(int n)
        {
            for (int i = 0; i < n; i++) await Task.Yield();
        }
        var tasks = new Task[Batch];
        for (int i = 0; i < Batch; i++) tasks[i] = Child(n / Batch);
        await Task.WhenAll(tasks);
    }

    static async Task PingPong(int n)
    {
        static async Task Child(ChannelReader<long> ping, ChannelWriter<long> pong, int n)
        {
            for (int i = 0; i < n; i++) await pong.WriteAsync(await ping.ReadAsync() + 1);
        }
        var options = new BoundedChannelOptions(1) { SingleReader = true, SingleWriter = true };
        var ping = Channel.CreateBounded<long>(options);
        var pong = Channel.CreateBounded<long>(options);
        var child = Child(ping.Reader, pong.Writer, n);
        long v = 0;
        for (int i = 0; i < n; i++)
        {
            await ping.Writer.WriteAsync(v);
            v = await pong.Reader.ReadAsync();
        }
        await child;
        Check(v == n);
    }

    static async Task Spawn(int n)
    {
        static async Task Child() => await Task.Yield();
        var tasks = new Task[Batch];
        for (int done = 0; done < n; done += Batch)
        {
            for (int i = 0; i < Batch; i++) tasks[i] = Child();
            foreach (var t in tasks) await t;
        }
    }

    [MethodImpl(NoInline)]
    static async ValueTask<long> Call1(long v)
    {
        if (v < 0) await Task.Yield(); // never
        return v + 1;
    }

    [MethodImpl(NoInline)] static async ValueTask<long> Call2(long v) => await Call1(v) + 1;
    [MethodImpl(NoInline)] static async ValueTask<long> Call3(long v) => await Call2(v) + 1;
    [MethodImpl(NoInline)] static async ValueTask<long> Call4(long v) => await Call3(v) + 1;
    [MethodImpl(NoInline)] static async ValueTask<long> Call5(long v) => await Call4(v) + 1;
    [MethodImpl(NoInline)] static async ValueTask<long> Call6(long v) => await Call5(v) + 1;
    [MethodImpl(NoInline)] static async ValueTask<long> Call7(long v) => await Call6(v) + 1;
    [MethodImpl(NoInline)] static async ValueTask<long> Call8(long v) => await Call7(v) + 1;

    static async Task Ready(int n)
    {
        long v = 0;
        for (int i = 0; i < n; i++) v = await Call8(v);
        Check(v == 8L * n);
    }

    static async Task<int> Deep(int depth, int n)
    {
        if (depth > 1) return await Deep(depth - 1, n) + 1;
        for (int i = 0; i < n; i++) await Task.Yield();
        return 1;
    }

    static Task Timers(int live, int n)
    {
        // The timer under Task.Delay and CancelAfter; `new Timer` would add a finalizer.
        var ring = new ITimer?[live];
        for (int i = 0; i < n; i++)
        {
            ref var slot = ref ring[i % live];
            slot?.Dispose();
            slot = TimeProvider.System.CreateTimer(static _ => { }, null, Hour, Timeout.InfiniteTimeSpan);
        }
        foreach (var t in ring) t?.Dispose();
        return Task.CompletedTask;
    }

    [MethodImpl(NoInline)]
    static IEnumerable<long> Count(int n)
    {
        for (long i = 0; i < n; i++) yield return i;
    }

    static Task Generator(int n)
    {
        long sum = 0;
        foreach (long v in Count(n)) sum += v;
        Check(sum == (long)n * (n - 1) / 2);
        return Task.CompletedTask;
    }
}
