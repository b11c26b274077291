package main

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stackless-go/stackless/async"
)

func TestCompare(t *testing.T) {
	var out strings.Builder
	if err := compare(&out, 2000); err != nil {
		t.Fatal(err)
	}
	rows := regexp.MustCompile(`(?m)^ *(?:tasks|goroutines) +(\d+) `).FindAllStringSubmatch(out.String(), -1)
	if len(rows) != 2 {
		t.Fatalf("want two rows in:\n%s", &out)
	}
	task, _ := strconv.Atoi(rows[0][1])
	goroutine, _ := strconv.Atoi(rows[1][1])
	if small := task < goroutine/10; task == 0 || small != async.Lowered() {
		t.Errorf("lowered is %v, but:\n%s", async.Lowered(), &out)
	}
}
