//! The stand-ins for `newlib.library` and `pthreads.library`.

use crate::breaks;
use hieronymus_tests::{Guest, Sim};

fn sim(declarations: &str, body: &str) -> Sim {
    let source = format!("{declarations}\nint main(int argc, char **argv) {{ {body}\nreturn 0; }}");
    let guest = Guest::newlib("test", &source).build();
    Sim::new().program(&guest).timeout(60.0)
}

#[test]
fn a_program_runs_between_its_constructors_and_destructors_however_it_ends() {
    let declarations = r#"
        void first_constructor(void) { c_printf("1 "); }
        void second_constructor(void) { c_printf("2 "); }
        void destructor(void) { c_printf("destructor"); }
        static void at_exit(void) { c_printf("atexit "); }
        NOINLINE void deep(char how) {
            if (how == 'e') c_exit(7);
            if (how == '_') c__exit(8);
            if (how == 'a') c___assert("x.c", 3, "0 > 1");
        }"#;
    let body = r#"
        CHECK(IDOS && !argv[argc]);
        c_atexit(at_exit);
        c_malloc(100), c_fopen("left open", "w");
        for (int i = 0; i < argc; i++) c_printf("[%s]", argv[i]);
        deep(argv[1][0]);
        return 6;"#;
    let run = |how| sim(declarations, body).args(how).arg("a b").run();
    assert_eq!(
        run("return -x=1").returns(6).stdout,
        "1 2 [test][return][-x=1][a b]atexit destructor"
    );
    run("exit").returns(7).prints("[a b]atexit destructor");
    run("_exit").returns(8).prints("[a b]destructor");
    run("assert")
        .returns(20)
        .notes("x.c:3: assertion \"0 > 1\"");
}

#[test]
fn a_function_that_it_lacks_ends_the_run_with_its_name() {
    breaks("unmodelled-call: wcsftime", sim("", "c_wcsftime();"));
}

#[test]
fn printf_finds_its_arguments_in_registers_and_on_the_stack() {
    let body = r#"
        char text[8];
        c_printf("%d %lld %u %-3s|%5.2f %llx %c %hhd %.*s %05d %g %llu %%\n", -1, -5000000000LL,
                 -1, "ab", 3.14159, 1ULL << 36, 0xe4, 255, 2, "xyz", 42, 1e20, 7ULL);
        c_printf("%g %g %g %g %g %g %g %g %.14g\n", 1., 2., 3., 4., 5., 6., 7., 8., .1);
        CHECK(c_snprintf(text, 4, "%s", "abcdef") == 6 && !strcmp(text, "abc"));
        CHECK(c_sprintf(text, "%p", 16) == 4 && !strcmp(text, "0x10"));"#;
    assert_eq!(
        sim("", body).run().success().stdout,
        "-1 -5000000000 4294967295 ab | 3.14 1000000000 ä -1 xy 00042 1e+20 7 %\n\
         1 2 3 4 5 6 7 8 0.1\n"
    );
}

#[test]
fn strings_memory_and_numbers() {
    let body = r#"
        char *text = c_calloc(4, 4), *end;
        c_strcat(c_strcpy(text, "one,"), "two,");
        text = c_realloc(text, 100);
        CHECK(c_strlen(text) == 8 && c_strlen("") == 0);
        CHECK(c_strchr(text, ',') == text + 3 && c_strrchr(text, ',') == text + 7);
        CHECK(c_strstr(text, "two") == text + 4 && !c_strstr(text, "six"));
        CHECK(c_strspn(text, "no") == 2 && c_strcspn(text, "t") == 4);
        CHECK(c_strpbrk(text, "w,") == text + 3 && !c_strpbrk(text, "x"));
        CHECK(c_strcmp("a", "\xe4") < 0 && c_strcoll("ab", "a") > 0 && !c_strncmp("ab", "ac", 1));
        c_memmove(text + 1, text, 3), c_memset(text + 4, '-', 2), c_strncpy(text + 6, "", 2);
        CHECK(!c_memcmp(text, "oone--\0", 8) && c_memchr(text, '-', 9999) == text + 4);
        CHECK(!c_memchr(text, '-', 4));
        c_free(text);
        CHECK(!c_malloc(0xf0000000) && c_errno == ENOMEM);
        int exponent;
        CHECK(c_strtod(" -1.5e2e", &end) == -150 && !strcmp(end, "e"));
        CHECK(c_pow(2, 10) == 1024 && c_floor(-0.5) == -1 && c_ldexp(3, 2) == 12);
        CHECK(c_frexp(12, &exponent) == 0.75 && exponent == 4);
        CHECK(**(char **)c_localeconv() == '.' && !c_setlocale(0, "de"));
        CHECK(!c_signal(2, main) && c_signal(2, NULL) == main);
        c_printf("%s %d", c_getenv("Greeting"), c_getenv("None"));"#;
    let run = sim("", body).file("Env/Greeting", "hello\n").run();
    assert_eq!(run.success().stdout, "hello 0");
    breaks(
        "freed-access",
        sim("", "char *p = c_malloc(9); c_free(p); *p = 0;"),
    );
}

#[test]
fn longjmp_restores_the_registers_that_a_function_must_keep() {
    let declarations = r#"
        static jmp_buf place;
        NOINLINE void leave(void) {
            __asm__ volatile("li 14,0; li 31,0; fsub 14,14,14; fsub 31,31,31");
            c_longjmp(place, 0);
        }
        NOINLINE int catch(void) { int value = c_setjmp(place); if (!value) leave(); return value; }"#;
    let body = r#"
        register int low __asm__("r14") = 14;
        register double first __asm__("fr14") = 1.5, last __asm__("fr31") = 2.5;
        __asm__ volatile("" : "+r"(low), "+f"(first), "+f"(last));
        int value = catch();
        __asm__ volatile("" : "+r"(low), "+f"(first), "+f"(last));
        CHECK(value == 1 && low == 14 && first == 1.5 && last == 2.5);"#;
    sim(declarations, body).run().success();
}

#[test]
fn files_are_read_written_and_examined() {
    let body = r#"
        char line[16];
        uint32 status[15], times[2] = {0, 1000000000};
        CHECK(!c_fopen("none", "r") && c_errno == ENOENT);
        c_perror("none");
        FILE *file = c_fopen("made", "w");
        CHECK(c_fputs("one\n", file) >= 0 && c_fwrite("two", 1, 3, file) == 3);
        CHECK(!c_fflush(file) && !c_isatty(c_fileno(file)));
        CHECK(!c_fstat(c_fileno(file), status) && status[4] == 7);
        file = c_freopen("made", "a", file);
        CHECK(c_fputc('!', file) == '!' && !c_fclose(file));
        CHECK(!c_rename("made", "kept") && !c_utime("kept", times) && !c_stat("kept", status));
        CHECK(status[1] >> 12 == 8 && status[4] == 8 && status[7] == 1000000000);
        CHECK(c_chmod("kept", 0) == -1 && c_chown("kept", 1, 1) == -1 && c_errno == ENOSYS);
        file = c_fopen("kept", "r");
        CHECK(GETC(file) == 'o' && c_ungetc('O', file) == 'O' && c_ftell(file) == 0);
        CHECK(c_fgets(line, 16, file) && !strcmp(line, "One\n"));
        CHECK(c_fread(line, 3, 2, file) == 1 && c_feof(file) && !c_ferror(file));
        CHECK(!c_fseek(file, -1, 2) && !c_feof(file) && GETC(file) == '!' && GETC(file) == -1);
        CHECK(!c_remove("old") && c_remove("old") == -1);"#;
    let run = sim("", body).file("old", "").run().success();
    assert_eq!(run.drawer.read("kept"), b"one\ntwo!");
    run.notes("none: No such file or directory");
}

#[test]
fn the_clocks_agree_with_dos() {
    let body = r#"
        struct DateStamp stamp;
        uint32 value[2], spec[2], start = c_time(NULL);
        uint64 ticks = c_clock();
        IDOS->Delay(100);
        CHECK(c_difftime(c_time(NULL), start) == 2 && (uint32)(c_clock() - ticks) / 1000 == 2000);
        IDOS->DateStamp(&stamp), c_gettimeofday(value, NULL), c_clock_gettime(0, spec);
        CHECK(value[0] / 86400 == stamp.ds_Days + 2922 && spec[0] == value[0]);
        CHECK(spec[1] / 1000 - value[1] < 100);"#;
    sim("", body).run().success();
}

#[test]
fn threads_take_turns_by_a_mutex_and_a_condition_variable() {
    let declarations = r#"
        static struct Interface *threads;
        static uint32 mutex, changed, turn;
        #define AT(offset, ...) METHOD(threads, (offset - 76) / 4)(threads, __VA_ARGS__)
        enum { CREATE = 84, JOIN = 100, LOCK = 304, TRY = 308, UNLOCK = 312, BROADCAST = 344, WAIT = 348 };
        static int play(int me) {
            for (int round = 0; round < 3; round++) {
                AT(LOCK, &mutex, NULL);
                while (turn != me) AT(WAIT, &changed, &mutex);
                turn = !me;
                AT(BROADCAST, &changed);
                IDOS->Delay(1);
                c_printf("%d", me);
                AT(UNLOCK, &mutex);
            }
            return 40 + me;
        }"#;
    let body = r#"
        uint32 other, result;
        threads = open_interface("pthreads.library", 53);
        CHECK(!AT(CREATE, &other, NULL, play, 0));
        if (argc > 1) AT(TRY, &mutex);
        play(1);
        CHECK(!AT(JOIN, other, &result) && result == 40);
        close_interface(threads);"#;
    assert_eq!(sim(declarations, body).run().success().stdout, "010101");
    breaks("mutex_trylock", sim(declarations, body).arg("try"));
}

#[test]
fn the_v_forms_of_printf_read_a_va_list() {
    let declarations = r#"
        static char text[64];
        NOINLINE int format(int skipped, const char *format, ...) {
            __builtin_va_list list;
            __builtin_va_start(list, format);
            while (skipped--) __builtin_va_arg(list, double);
            return c_vsnprintf(text, sizeof text, format, list);
        }"#;
    let body = r#"
        format(1, "%g %lld %s %d %d %d %lld %d", .5, 2.5, 1LL << 33, "a", 1, 2, 3, -4LL, 5);
        c_puts(text);
        format(7, "%g %g", 1., 2., 3., 4., 5., 6., 7., 8., 9.);
        c_puts(text);"#;
    let run = sim(declarations, body).run().success();
    assert_eq!(run.stdout, "2.5 8589934592 a 1 2 3 -4 5\n8 9\n");
}

#[test]
fn numbers_are_read_from_strings_and_files() {
    let body = r#"
        char *end, word[8], letter;
        CHECK(c_strtol(" -0x1fg", &end, 0) == -31 && *end == 'g' && c_strtol("017", NULL, 0) == 15);
        CHECK(c_strtol("0x", &end, 16) == 0 && *end == 'x' && c_strtoul("-1", NULL, 10) == -1);
        CHECK(!c_errno && c_strtol("2147483648", NULL, 10) == 0x7fffffff && c_errno == ERANGE);
        CHECK(c_strtoll("-zz", NULL, 36) == -1295 && c_strtoull("4294967296", NULL, 0) == 1ULL << 32);
        CHECK(c_atoi("\t12ab") == 12 && c_atof("2.5x") == 2.5 && c_lrintf(2.5f) == 2);
        int one, two;
        short small[2] = {0, 7};
        float single;
        double wide;
        CHECK(c_sscanf("[12,-3] ab", "[%d,%hd]%*c%c", &one, small, &letter) == 3);
        CHECK(one == 12 && small[0] == -3 && small[1] == 7 && letter == 'a');
        CHECK(c_sscanf("ff10 x", "%2x%i %d", &one, &two, &two) == 2 && one == 255 && two == 10);
        CHECK(c_sscanf(" ", "%d", &one) == -1 && c_sscanf("x", "%d", &one) == 0);
        FILE *file = c_fopen("values", "r");
        CHECK(c_fscanf(file, "%s %f%lf", word, &single, &wide) == 3 && GETC(file) == ';');
        CHECK(!strcmp(word, "P6") && single == 0.25f && wide == -1e3);"#;
    sim("", body)
        .file("values", "P6\n.25 -1e3;")
        .run()
        .success();
}

#[test]
fn sorting_tokens_copies_and_aligned_memory() {
    let declarations = "static int order(short *a, short *b) { return *a - *b; }";
    let body = r#"
        short numbers[] = {5, -1, 9, 5, 0}, sorted[] = {-1, 0, 5, 5, 9};
        c_qsort(numbers, 5, 2, order);
        CHECK(!memcmp(numbers, sorted, sizeof sorted));
        char *text = c_strdup(",One,,two"), *block;
        CHECK(!c_strcasecmp(c_strtok(text, ","), "oNE") && c_strcasecmp("a", "B") < 0);
        CHECK(!c_strncasecmp(c_strtok(NULL, ","), "TWx", 2) && !c_strtok(NULL, ","));
        c_free(text);
        CHECK(!c_posix_memalign(&block, 256, 10) && !((uint32)block & 255));
        CHECK(c_posix_memalign(&block, 24, 10) == EINVAL);
        int first = c_rand(), second = c_rand();
        c_srand(1);
        CHECK(first >= 0 && first != second && c_rand() == first);"#;
    sim(declarations, body).run().success();
}

#[test]
fn an_opened_file_is_buffered_and_keeps_its_position() {
    let body = r#"
        uint32 status[15];
        FILE *file = c_fopen("data", "r+");
        CHECK(GETC(file) == '0' && c_lseek(c_fileno(file), 0, 1) == 10 && c_ftello(file) == 1);
        CHECK(!c_fseeko(file, 1, 1) && c_fputs("ab", file) == 2 && c_ftell(file) == 4);
        CHECK(!c_fseek(file, 0, 2) && c_fputc('!', file) == '!');
        CHECK(!c_stat("data", status) && status[4] == 10);
        CHECK(!c_fflush(NULL) && !c_stat("data", status) && status[4] == 11);
        c_setbuf(file, NULL), c_fputc('?', file);
        CHECK(!c_stat("data", status) && status[4] == 12);
        CHECK(c_fseek(c_fopen("data", "r"), 13, 0) == -1);
        file = c_fopen("left", "w");
        CHECK(!c_fseek(file, 2, 0) && c_fputs("never closed", file) > 0);"#;
    let run = sim("", body).file("data", "0123456789").run().success();
    assert_eq!(run.drawer.read("data"), b"01ab456789!?");
    assert_eq!(run.drawer.read("left"), b"\0\0never closed");

    let body = r#"
        FILE *file = c_fopen("full", "w");
        CHECK(c_fputs("too much", file) == 8 && c_fclose(file) == -1 && c_errno == ENOSPC);"#;
    sim("", body).option("--disk-space", 3).run().success();
}

#[test]
fn descriptors_directories_and_temporary_files() {
    let declarations = r#"
        enum { READ_WRITE = 2, CREATE = 0x200, EXCLUSIVE = 0x800 };
        static void list(const char *name) {
            char *entry, *directory = c_opendir(name);
            while ((entry = c_readdir(directory))) c_printf("%s:%d:%d ", entry + 8, entry[7], entry[6]);
            c_closedir(directory);
        }"#;
    let body = r#"
        char text[8] = "";
        CHECK(!c_mkdir("drawer/sub", 0) && c_mkdir("drawer/sub", 0) == -1 && c_errno == EEXIST);
        CHECK(c_open("drawer/old", CREATE | EXCLUSIVE) == -1 && !c_opendir("none"));
        int first = c_open("made", READ_WRITE | CREATE | EXCLUSIVE), second = c_dup(first);
        CHECK(first == 3 && second == 4 && c_write(first, "one", 3) == 3 && !c_close(first));
        CHECK(c_close(first) == -1 && c_errno == EBADF && c_fchmod(second, 0) == -1);
        CHECK(c_lseek(second, 1, 0) == 1 && c_read(second, text, 7) == 2 && !strcmp(text, "ne"));
        FILE *file = c_fdopen(second, "w");
        CHECK(c_fputs("!", file) == 1 && !c_fclose(file));
        list("drawer");
        file = c_tmpfile();
        CHECK(c_fputs("x", file) == 1 && !c_fseek(file, 0, 0) && GETC(file) == 'x' && !c_fclose(file));
        list("T:");"#;
    let run = sim(declarations, body).file("drawer/old", "").run();
    assert_eq!(run.drawer.read("made"), b"one!");
    assert_eq!(run.success().stdout, "old:3:8 sub:3:4 ");
}

#[test]
fn times_become_dates_and_back() {
    let body = r#"
        char text[32];
        int time = 951827696, tm[11], usage[4];
        CHECK(c_localtime_r(&time, tm) == tm && tm[6] == 2 && tm[7] == 59);
        CHECK(c_strftime(text, 20, "%Y-%m-%d %H:%M:%S", tm) == 19 && !c_strftime(text + 20, 4, "%Y", tm));
        CHECK(!strcmp(text, "2000-02-29 12:34:56") && c_mktime(c_gmtime(&time)) == time);
        tm[4] += 12;
        CHECK(c_mktime(tm) == time + 366 * 86400 && tm[3] == 1 && tm[4] == 2 && tm[5] == 101);
        CHECK(!c_getrusage(0, usage) && usage[0] == c_clock() / 1000000 && !usage[2]);"#;
    sim("", body).run().success();
}
