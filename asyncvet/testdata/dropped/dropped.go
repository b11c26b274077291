package dropped

import "github.com/stackless-go/stackless/async"

func work(await async.Await) (int, error) { return 0, nil }

var _ interface{ Cancel() } = (*async.Task[int])(nil)

func start(await async.Await) *async.Task[int] { return async.Spawn(await, work) }

func drops(await async.Await, variable func(async.Await) (int, error)) {
	async.Spawn(await, work)          // want `the Task from async.Spawn is dropped, so a failure is reported late: await it, or use async.Go`
	async.Spawn(await, variable)      // want `is dropped`
	_ = async.Spawn(await, work)      // want `is dropped`
	async.SpawnOn(await.Loop(), work) // want `or use the executor's Go method`
	start(await)                      // want `the Task from start is dropped`

	async.Spawn(await, work) //asyncvet:ignore
	start(await).Await(await)
	task := start(await)
	task.Cancel()
}
