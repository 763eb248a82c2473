/* The source of `mixer`, which the recordings beside it have sampled. */
volatile int level;

__attribute__((noipa)) void mix_audio(void) {
    for (int i = 0; i < 30000; i++) level += i;
}

__attribute__((noipa)) void draw_meter(void) {
    for (int i = 0; i < 10000; i++) level ^= i;
}

int _start(void) {
    for (;;) {
        mix_audio();
        draw_meter();
    }
}
