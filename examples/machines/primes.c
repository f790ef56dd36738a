// A program for thumb.esn: a sieve, a checksum and a sort. Built for the host, it prints the same.
#include <stdint.h>

#ifdef __thumb__
static void put(char letter) {
    register int r0 __asm__("r0") = letter;
    __asm__ volatile("svc 0" : : "r"(r0));
}

int main(void);
void reset(void) {
    main();
    __asm__ volatile("bkpt 0");
}
__attribute__((section(".vectors"), used)) static const void *const vectors[] = {(void *)0x40000, reset};
#else
#include <stdio.h>
#define put putchar
#endif

enum { LIMIT = 100000, ROUNDS = 40, SORTED = 4000 };

static void put_digits(uint64_t number) {
    if (number >= 10) put_digits(number / 10);
    put((char)('0' + number % 10));
}

static void show(const char *label, uint64_t number) {
    while (*label) put(*label++);
    put_digits(number);
    put('\n');
}

static uint8_t crossed_by[LIMIT];
static int16_t numbers[SORTED];

static uint32_t count_primes(uint8_t round) {
    uint32_t count = 0;
    for (uint32_t n = 2; n < LIMIT; n++) {
        if (crossed_by[n] == round) continue;
        count++;
        for (uint32_t multiple = 2 * n; multiple < LIMIT; multiple += n) crossed_by[multiple] = round;
    }
    return count;
}

static uint32_t crc32(uint32_t crc, uint8_t byte) {
    crc ^= byte;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (0xEDB88320 & -(crc & 1));
    return crc;
}

static void quicksort(int16_t *first, int16_t *last) {
    if (first >= last) return;
    int16_t *split = first;
    for (int16_t *next = first; next <= last; next++) {
        int16_t number = *next;
        if (number > *last) continue;
        *next = *split;
        *split++ = number;
    }
    if (split - first > 2) quicksort(first, split - 2);
    quicksort(split, last);
}

int main(void) {
    uint32_t primes = 0, crc = ~0U;
    uint64_t weighted = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        primes = count_primes((uint8_t)round);
        for (int i = 0; i < SORTED; i++) numbers[i] = (int16_t)(crc = crc32(crc, crossed_by[i]));
        quicksort(numbers, numbers + SORTED - 1);
        for (int i = 0; i < SORTED; i++) weighted += (uint64_t)((int64_t)numbers[i] * i);
    }
    show("primes: ", primes);
    show("crc: ", crc);
    show("weighted sum: ", weighted);
    return 0;
}
