package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stackless-go/stackless/async"
)

func fetch(t *testing.T, urls []string, limit int, timeout time.Duration) (pages []page) {
	t.Helper()
	err := async.Run(func(await async.Await) (err error) {
		pages, err = fetchAll(await, urls, limit, timeout)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func TestRequestsOverlapUpToTheLimit(t *testing.T) {
	var active atomic.Int32
	pair := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if n := active.Add(1); n > 2 {
			t.Errorf("%d requests at once", n)
		}
		select { // each request needs another beside it
		case pair <- struct{}{}:
		case <-pair:
		}
		active.Add(-1)
		fmt.Fprint(w, "hello")
	}))
	defer server.Close()
	for _, p := range fetch(t, slices.Repeat([]string{server.URL}, 6), 2, time.Minute) {
		if p.err != nil || p.size != 5 {
			t.Errorf("got %+v", p)
		}
	}
}

func TestFailuresStayWithTheirPage(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(serveDelayed))
	defer server.Close()
	if p := fetch(t, []string{server.URL + "/1h"}, 1, 10*time.Millisecond)[0]; !errors.Is(p.err, context.DeadlineExceeded) {
		t.Errorf("got %+v, want a timeout", p)
	}
	pages := fetch(t, []string{"://", server.URL + "/missing", server.URL + "/1ms"}, 3, time.Minute)
	if pages[0].err == nil || pages[1].status != "404 Not Found" || pages[2].status != "200 OK" {
		t.Errorf("got %+v", pages)
	}
}
