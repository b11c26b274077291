// gc reads a captured bound or key after all the calls to its right, also those that follow an await.
package main

import (
	"fmt"

	"github.com/stackless-go/stackless/async"
)

type Await = async.Await

func captured(await Await) {
	s, n, m := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, 0, map[int][]int{}
	wait := func(await Await, v int) int { async.Yield(await); n++; return v }
	call := func(v int) int { n++; return v }
	async.Yield(await)
	func(await Await) {
		fmt.Println(s[n:call(wait(await, 9))])
		fmt.Println(s[n : wait(await, 4)+call(5)])
		fmt.Println(s[:n:call(wait(await, 12))])
		n = 0
		fmt.Println(s[n:wait(await, 9):call(12)])
		fmt.Println(s[n:call(wait(await, 9)):call(wait(await, 12))])
		n = 0
		fmt.Println(s[n:call(9):wait(await, 12)])
		fmt.Println(s[n:call(9):call(wait(await, 12))])
		n = 0
		fmt.Println(s[n:call(9)], wait(await, 1), s[n:call(9):call(12)], wait(await, 2))
		n = 0
		fmt.Println(s[n:call(9)][n:wait(await, 7)], s[n:wait(await, 9):call(12)], wait(await, 3))
		m[n] = append(m[n], call(wait(await, 1)))
		m[n] = append(m[n], wait(await, 2), call(3))
	}(await)
	fmt.Println(m)
}

func main() {
	_ = async.Run(func(await Await) error {
		captured(await)
		return nil
	})
}
