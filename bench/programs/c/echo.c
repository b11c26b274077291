// An echo server that is nothing but its system calls: the floor for the other servers.
// It gives up on a client that does not read, so it is no model for a real one.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

static int must(int result, const char *call) {
	if (result < 0) err(1, "%s", call);
	return result;
}

static void watch(int epoll, int fd, unsigned events) {
	struct epoll_event event = {.events = events, .data.fd = fd};
	must(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

// A short read has emptied the socket, so it needs no second one to see EAGAIN.
static void echo(int fd, unsigned events) {
	static char buffer[65536];
	for (;;) {
		ssize_t n = recv(fd, buffer, sizeof buffer, 0);
		if (n < 0 && errno == EAGAIN) return;
		if (n <= 0 || send(fd, buffer, n, MSG_NOSIGNAL) != n) break;
		if (n < (ssize_t)sizeof buffer && !(events & EPOLLRDHUP)) return;
	}
	close(fd);
}

int main(void) {
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	socklen_t size = sizeof address;
	int listener = must(socket(AF_INET, SOCK_STREAM, 0), "socket"), on = 1;
	must(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
	must(bind(listener, (struct sockaddr *)&address, size), "bind");
	must(listen(listener, SOMAXCONN), "listen");
	must(getsockname(listener, (struct sockaddr *)&address, &size), "getsockname");
	printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
	fflush(stdout);

	int epoll = must(epoll_create1(0), "epoll_create1");
	watch(epoll, listener, EPOLLIN);
	for (struct epoll_event events[256];;) {
		int count = epoll_wait(epoll, events, sizeof events / sizeof *events, -1);
		for (int i = 0; i < count; i++) {
			if (events[i].data.fd == listener) {
				watch(epoll, must(accept4(listener, NULL, NULL, SOCK_NONBLOCK), "accept4"), EPOLLIN | EPOLLRDHUP | EPOLLET);
			} else {
				echo(events[i].data.fd, events[i].events);
			}
		}
	}
}
