package main

import (
	"fmt"
	"io"
	"os"
	"strings"
)

func helpCommand() *command {
	return &command{
		name:    "help",
		usage:   "[command]",
		summary: "describe a command",
		help:    "Help lists the commands, or describes one.",
		run:     runHelp,
	}
}

func runHelp(args []string) (int, error) {
	if len(args) == 0 {
		printOverview(os.Stdout)
		return 0, nil
	}
	c := lookup(args[0])
	if c == nil || c.summary == "" || len(args) > 1 {
		return 0, usageError(fmt.Sprintf("unknown command %q", strings.Join(args, " ")))
	}
	c.printHelp(os.Stdout)
	return 0, nil
}

func printOverview(w io.Writer) {
	fmt.Fprint(w, `Stackless builds Go programs with their async functions compiled to state machines.

Usage:

	stackless <command> [arguments]

The commands are:

`)
	for _, c := range commands() {
		if c.summary != "" {
			fmt.Fprintf(w, "\t%-10s%s\n", c.name, c.summary)
		}
	}
	fmt.Fprint(w, "\nUse \"stackless help <command>\" for more about a command.\n")
}

func (c *command) synopsis() string { return strings.TrimSpace("stackless " + c.name + " " + c.usage) }

func (c *command) printHelp(w io.Writer) {
	fmt.Fprintf(w, "usage: %s\n\n%s\n", c.synopsis(), strings.TrimSpace(c.help))
}
