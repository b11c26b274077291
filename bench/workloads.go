//go:build linux

package main

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/stackless-go/stackless/bench/internal/peer"
)

// A workload is something to run on each of several programs.
type workload struct {
	name      string
	programs  []string
	tools     []string // other recipes that it uses
	maxRounds int      // if it is slow, and gives no ratio or a count that repeats; zero is no limit
	unpaired  []string // slow programs, which run unpairedRounds and are shown without a ratio
	needs     string   // a tool that may not be installed
	run       func(trial) (figures, error)
}

var (
	taskPrograms = []string{stackless, goroutines, tokio, csharp, csharpRA, plain}
	echoPrograms = []string{stackless, goroutines, gnet, tokio, tokioLean, bareC, uring}
	goServers    = []string{stackless, goroutines, gnet}
	goPrograms   = []string{stackless, goroutines}
	onlyOurs     = []string{stackless}

	loadTool  = []string{"load"}
	redisTool = []string{"redis"}
)

// workloads are described in docs/performance.md.
var workloads = slices.Concat([]workload{
	{name: "park", programs: taskPrograms, unpaired: []string{plain}, run: many("park", 1e6)},
}, timedWorkloads(), []workload{
	{name: "allocs", programs: onlyOurs, maxRounds: 1, run: many("allocs", 1000)},
	{name: "park10m", programs: onlyOurs, maxRounds: fewRounds, run: many("park", 1e7)},
	{name: "arm", programs: goPrograms, run: many("arm", 1e6)},
	{name: "arm10m", programs: onlyOurs, maxRounds: fewRounds, run: many("arm", 1e7)},
	{name: "echo", programs: echoPrograms, tools: loadTool, run: served("echo", "echo", 100)},
	{name: "echo1000", programs: echoPrograms, tools: loadTool, run: served("echo", "echo", 1000)},
	{name: "echo-batch", programs: echoPrograms, tools: loadTool, run: served("echo", "echo-batch", 100)},
	{name: "idle", programs: without(echoPrograms, bareC), unpaired: []string{uring}, tools: loadTool, run: idleEcho},
	{name: "latency", programs: without(echoPrograms, tokioLean), tools: loadTool, run: served("echo", "latency", 5000)},
	{name: "redis", programs: goServers, needs: "redis-benchmark", tools: redisTool, run: redis(30_000, 1)},
	{name: "pipeline", programs: goServers, needs: "redis-benchmark", tools: redisTool, run: redis(320_000, 16)},
	{name: "broadcast", programs: goServers, tools: []string{"load", "redis"}, run: broadcast},
	{name: "pool", programs: goPrograms, run: speedup(uneven)},
	{name: "cores", programs: goServers, tools: loadTool, run: speedup(busyServer)},
	{name: "build", programs: onlyOurs, maxRounds: 1, run: buildCost},
}, tlsWorkloads, httpWorkloads, webSocketWorkloads)

const (
	fewRounds      = 6 // are the fewest that give an interval
	unpairedRounds = 2
)

// footprint returns a workload that takes seconds to fill a server, and measures only its size.
// The machine's speed does not change that, so rounds need no pairing.
func footprint(name string, programs []string, run func(trial) (figures, error)) workload {
	return workload{name: name, programs: programs, tools: loadTool, maxRounds: fewRounds, unpaired: without(programs, stackless), run: run}
}

func without(programs []string, program string) []string {
	return slices.DeleteFunc(slices.Clone(programs), func(p string) bool { return p == program })
}

// timed runs a workload that lasts as long as it is told to.
func timed(name string, size int) func(trial) (figures, error) {
	return func(t trial) (figures, error) { return t.measureOn(t.serverCore(), t.workload(name, size)) }
}

// many runs a workload that lasts as long as its size makes it.
func many(name string, size int) func(trial) (figures, error) {
	return func(t trial) (figures, error) { return timed(name, t.scaled(size))(t) }
}

func served(name, load string, conns int) func(trial) (figures, error) {
	return func(t trial) (figures, error) {
		return t.against(t.serverCore(), t.workload(name, 0), t.load(load, conns))
	}
}

// idleEcho has a server that has a garbage collector run it before each reading.
func idleEcho(t trial) (figures, error) {
	if t.program == tokio || t.program == tokioLean {
		return served("echo", "idle", 15_000)(t)
	}
	return served("echo", "idle-collected", 15_000)(t)
}

// redisServer returns examples/redis itself, or a peer's transport around the same store.
func redisServer(t trial) command {
	if t.program == stackless {
		return t.recipes["redis"].run.with("-addr", peer.Address)
	}
	return t.workload("redis", 0)
}

func redis(requests, pipeline int) func(trial) (figures, error) {
	return func(t trial) (figures, error) {
		return t.against(t.serverCore(), redisServer(t), t.redisBenchmark(requests, pipeline))
	}
}

func broadcast(t trial) (figures, error) {
	return t.against(t.serverCore(), redisServer(t), t.load("broadcast", 10_000))
}

// speedup divides the rate of run on two cores by its rate on one.
func speedup(run func(t trial, cores []int) (figures, error)) func(trial) (figures, error) {
	return func(t trial) (figures, error) {
		one, err := run(t, t.serverCore())
		if err != nil {
			return nil, err
		}
		two, err := run(t, slices.Concat(t.serverCore(), t.clientCore()))
		return figures{"speedup": two["rate"] / one["rate"], "rate": two["rate"]}, err
	}
}

func uneven(t trial, cores []int) (figures, error) {
	return t.measureOn(cores, t.workload("uneven", t.scaled(400)))
}

// busyServer computes for each request. The client has to share one of the two cores,
// and with a plain echo it would need all of that.
func busyServer(t trial, cores []int) (figures, error) {
	const hashes = 1000
	return t.against(cores, t.workload("echo", hashes), t.load("echo", 100))
}

var buildRatio = regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?\s.*\s(\S+) ratio`)

// buildCost runs the benchmarks of the stackless command, which take their own medians.
func buildCost(t trial) (figures, error) {
	output, err := commandOf("go", "test", "-C", "..", "./internal/compiler/toolexec", "-run", "^$", "-bench", ".",
		"-benchtime", strconv.Itoa(min(t.rounds, 3))+"x").output(t.ctx)
	if err != nil {
		return nil, err
	}
	measured := figures{}
	for _, match := range buildRatio.FindAllStringSubmatch(output, -1) {
		if measured[match[1]], err = strconv.ParseFloat(match[2], 64); err != nil {
			return nil, err
		}
	}
	return measured, nil
}
