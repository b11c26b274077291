package main

import (
	"fmt"
	"time"

	"github.com/stackless-go/stackless/async"
)

// leak asks two mirrors for each of 1,000 files, and takes only the first answer.
func leak(await async.Await) error {
	await.SetName("downloader")
	for range 1000 {
		answers := async.NewChan[string](0)
		for _, mirror := range []string{"east", "west"} {
			async.Go(await, func(await async.Await) error { return ask(await, mirror, answers) })
		}
		if _, err := answers.Recv(await); err != nil {
			return err
		}
	}
	return async.Sleep(await, time.Hour)
}

func ask(await async.Await, mirror string, answers *async.Chan[string]) error {
	if err := async.Sleep(await, time.Millisecond); err != nil {
		return err
	}
	return answers.Send(await, "file from "+mirror)
}

// deadlock takes two locks in both orders.
func deadlock(await async.Await) error {
	var checking, savings async.Mutex
	return async.InGroup(await, func(await async.Await, g *async.Group) error {
		if err := g.Go(await, func(await async.Await) error { return transfer(await, "save", &checking, &savings) }); err != nil {
			return err
		}
		return g.Go(await, func(await async.Await) error { return transfer(await, "spend", &savings, &checking) })
	})
}

func transfer(await async.Await, name string, from, to *async.Mutex) error {
	await.SetName(name)
	if err := from.Lock(await); err != nil {
		return err
	}
	defer from.Unlock()
	async.Yield(await)
	if err := to.Lock(await); err != nil {
		return err
	}
	to.Unlock()
	return nil
}

// stall sleeps the loop instead of the task.
func stall(await async.Await) error {
	await.SetName("poller")
	retry(await)
	return nil
}

func retry(await async.Await) {
	async.Yield(await)
	time.Sleep(time.Second) //asyncvet:ignore this is the fault on show
}

// crash panics three awaits deep.
func crash(await async.Await) error {
	fmt.Println(total(await, []string{"tea", "cake"}))
	return nil
}

func total(await async.Await, items []string) (sum int) {
	for i := range items {
		sum += price(await, i)
	}
	return sum
}

func price(await async.Await, item int) int {
	async.Yield(await)
	return []int{3}[item]
}
