//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// takeTerminal has keys delivered as they are typed, unechoed, and switches to a blank
// screen. It returns the size of the board that fits.
func takeTerminal() (board point, restore func() error, err error) {
	input := int(os.Stdin.Fd())
	saved, inputErr := unix.IoctlGetTermios(input, getTermios)
	window, outputErr := unix.IoctlGetWinsize(int(os.Stdout.Fd()), unix.TIOCGWINSZ)
	if inputErr != nil || outputErr != nil {
		return point{}, nil, errors.New("snake needs a terminal for both its input and its output")
	}
	if board, err = boardFor(int(window.Col), int(window.Row)); err != nil {
		return point{}, nil, err
	}
	raw := *saved
	raw.Lflag &^= unix.ICANON | unix.ECHO | unix.ISIG // Ctrl-Z would leave the shell in this mode
	raw.Iflag &^= unix.IXON                           // and Ctrl-S would block the drawing
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
	if err := unix.IoctlSetTermios(input, setTermios, &raw); err != nil {
		return point{}, nil, err
	}
	fmt.Print(enterScreen)
	return board, func() error {
		fmt.Print(leaveScreen)
		return unix.IoctlSetTermios(input, setTermios, saved)
	}, nil
}
