// thread.h: the library's own threads, which leave signals to those of the program.
#pragma once

#include <pthread.h>

// As pthread_create(), with every signal blocked in the new thread.
int thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument);
