/* hieronymus.library: zones, hardware counters and marks, from inside a C or C++ program.
 *
 *     HieroOpen(IExec);
 *     HIERO_BEGIN("draw");
 *     draw();
 *     HIERO_END();
 *     HieroPrintZones(0);
 *     HieroClose(IExec);
 *
 * Everything here does nothing while the library is not open, so HieroOpen's result may be ignored.
 * With HIERONYMUS_DISABLE defined, it all compiles away.
 *
 * HieroName(...) calls the library's method Name, which hieronymus.doc describes. This file needs no
 * other header, and suits any gcc for 32-bit PowerPC. It can be used beside the headers that idltool
 * makes from hieronymus.xml, whose global IHieronymus is the same one.
 */
#ifndef HIERONYMUS_H
#define HIERONYMUS_H

#define HIERO_LIBRARY_NAME "hieronymus.library"
#define HIERO_LIBRARY_VERSION 1

/* Results. HieroErrorText puts one into words. */
#define HIERO_OK 0
#define HIERO_ERROR_ABSENT 1 /* the library is not open, or is compiled away */
#define HIERO_ERROR_ARGUMENT 2
#define HIERO_ERROR_MEMORY 3
#define HIERO_ERROR_NO_MONITOR 4
#define HIERO_ERROR_BUSY 5
#define HIERO_ERROR_SILENT 6
#define HIERO_ERROR_UNKNOWN_EVENT 7
#define HIERO_ERROR_EVENT_NOT_HERE 8
#define HIERO_ERROR_NO_ROOM 9
#define HIERO_ERROR_NOT_OPEN 10
#define HIERO_ERROR_FILE 11
#define HIERO_ERROR_NO_SUCH_ZONE 12

/* Flags of HieroOpenCounters. With neither mode, both count. */
#define HIERO_COUNT_USER 1
#define HIERO_COUNT_SUPERVISOR 2
#define HIERO_COUNT_ALL_TASKS 4

#define HIERO_MAX_EVENTS 8

__extension__ typedef unsigned long long HieroCount;

/* What HieroGetZone fills in. The names last until the library is closed. */
struct HieroZone {
    const char *name;
    const char *task_name;
    unsigned task;  /* numbers the program's tasks from 0 */
    unsigned depth; /* how many zones are around it */
    HieroCount calls;
    HieroCount self_ns, total_ns, min_ns, max_ns;
    HieroCount counts[HIERO_MAX_EVENTS];
};

#ifdef __cplusplus
extern "C" {
#endif

#ifndef HIERONYMUS_DISABLE

/* Weak, so that no source file has to define it. One that does defines HIERONYMUS_OWN_GLOBAL first. */
struct HieronymusIFace;
extern struct HieronymusIFace *IHieronymus __attribute__((weak));
#ifndef HIERONYMUS_OWN_GLOBAL
struct HieronymusIFace *IHieronymus;
#endif

/* The main interface. It is spelled without APICALL, which only the Amiga's own gcc knows. */
struct HieroMethods {
    void *link[4], *base, *data[10];
    void *Obtain, *Release, *Expunge, *Clone;
    void (*BeginZone)(void *, const char *name);
    void (*EndZone)(void *);
    void (*BeginZoneCopy)(void *, const char *name);
    void (*ResetZones)(void *);
    int (*GetZone)(void *, unsigned index, struct HieroZone *zone, unsigned size);
    int (*PrintZones)(void *, long file);
    int (*SaveZones)(void *, const char *path);
    void (*SetMark)(void *, const char *text);
    void (*EndFrame)(void *);
    void (*PauseProfile)(void *);
    void (*ResumeProfile)(void *);
    int (*OpenCounters)(void *, const char *events, unsigned flags);
    void (*CloseCounters)(void *);
    void (*StartCounters)(void *);
    void (*StopCounters)(void *);
    void (*ResetCounters)(void *);
    int (*ReadCounters)(void *, HieroCount *values, unsigned count);
    int (*AccumulateCounters)(void *, HieroCount *values, unsigned count);
    const char *(*ErrorText)(void *, int error);
    /* These came with 1.1. */
    unsigned (*GetZoneDepth)(void *);
    void (*UnwindZones)(void *, unsigned depth);
};

/* The start of a library's base. */
struct HieroLibrary {
    unsigned short before[10], version, revision;
};

/* The four methods of exec's main interface that opening and closing need. */
struct HieroExec {
    void *before[106];
    void *(*open_library)(void *, const char *name, unsigned version);
    void *(*close_library)(void *, void *base);
    void *between[4];
    void *(*get_interface)(void *, void *base, const char *name, unsigned version, const void *tags);
    void *unused;
    void (*drop_interface)(void *, void *main_interface);
};

#define HIERO_METHODS_ ((const struct HieroMethods *)(const void *)IHieronymus)
#define HIERO_CALL_(absent, call) (IHieronymus ? HIERO_METHODS_->call : (absent))
#define HIERO_BASE_ ((const struct HieroLibrary *)HIERO_METHODS_->base)
#define HIERO_HAS_1_1_ (IHieronymus && (HIERO_BASE_->revision >= 1 || HIERO_BASE_->version > 1))

/* Takes IExec. Returns whether the library is open. Call it before other tasks use the library. */
static __inline__ int HieroOpen(void *exec) {
    const struct HieroExec *methods = (const struct HieroExec *)exec;
    void *base;
    if (IHieronymus || !exec)
        return IHieronymus != 0;
    base = methods->open_library(exec, HIERO_LIBRARY_NAME, HIERO_LIBRARY_VERSION);
    if (!base)
        return 0;
    IHieronymus = (struct HieronymusIFace *)methods->get_interface(exec, base, "main", 1, 0);
    if (!IHieronymus)
        methods->close_library(exec, base);
    return IHieronymus != 0;
}

/* Takes IExec. Frees the zones and closes the counters. Call it when other tasks have ended. */
static __inline__ void HieroClose(void *exec) {
    const struct HieroExec *methods = (const struct HieroExec *)exec;
    if (IHieronymus && exec) {
        void *main_interface = IHieronymus, *base = HIERO_METHODS_->base;
        IHieronymus = 0;
        methods->drop_interface(exec, main_interface);
        methods->close_library(exec, base);
    }
}

#define HieroBeginZone(name) HIERO_CALL_((void)0, BeginZone(IHieronymus, name))
#define HieroEndZone() HIERO_CALL_((void)0, EndZone(IHieronymus))
#define HieroBeginZoneCopy(name) HIERO_CALL_((void)0, BeginZoneCopy(IHieronymus, name))
#define HieroGetZoneDepth() (HIERO_HAS_1_1_ ? HIERO_METHODS_->GetZoneDepth(IHieronymus) : 0u)
#define HieroUnwindZones(depth) (HIERO_HAS_1_1_ ? HIERO_METHODS_->UnwindZones(IHieronymus, depth) : (void)0)
#define HieroResetZones() HIERO_CALL_((void)0, ResetZones(IHieronymus))
#define HieroGetZone(index, zone) \
    HIERO_CALL_(HIERO_ERROR_ABSENT, GetZone(IHieronymus, index, zone, sizeof(struct HieroZone)))
#define HieroPrintZones(file) HIERO_CALL_(HIERO_ERROR_ABSENT, PrintZones(IHieronymus, file))
#define HieroSaveZones(path) HIERO_CALL_(HIERO_ERROR_ABSENT, SaveZones(IHieronymus, path))

#define HieroSetMark(text) HIERO_CALL_((void)0, SetMark(IHieronymus, text))
#define HieroEndFrame() HIERO_CALL_((void)0, EndFrame(IHieronymus))
#define HieroPauseProfile() HIERO_CALL_((void)0, PauseProfile(IHieronymus))
#define HieroResumeProfile() HIERO_CALL_((void)0, ResumeProfile(IHieronymus))

#define HieroOpenCounters(events, flags) \
    HIERO_CALL_(HIERO_ERROR_ABSENT, OpenCounters(IHieronymus, events, flags))
#define HieroCloseCounters() HIERO_CALL_((void)0, CloseCounters(IHieronymus))
#define HieroStartCounters() HIERO_CALL_((void)0, StartCounters(IHieronymus))
#define HieroStopCounters() HIERO_CALL_((void)0, StopCounters(IHieronymus))
#define HieroResetCounters() HIERO_CALL_((void)0, ResetCounters(IHieronymus))
#define HieroReadCounters(values, count) \
    HIERO_CALL_(HIERO_ERROR_ABSENT, ReadCounters(IHieronymus, values, count))
#define HieroAccumulateCounters(values, count) \
    HIERO_CALL_(HIERO_ERROR_ABSENT, AccumulateCounters(IHieronymus, values, count))

#define HieroErrorText(error) HIERO_CALL_(HIERO_ABSENT_TEXT_, ErrorText(IHieronymus, error))

#else /* HIERONYMUS_DISABLE */

/* Arguments are not evaluated, but count as used. */
#define HIERO_USE_(argument) ((void)sizeof((argument) + 0))
#define HIERO_GIVE_(value, a, b) __extension__({ HIERO_USE_(a); HIERO_USE_(b); value; })

#define HieroOpen(exec) HIERO_GIVE_(0, (char *)(exec), 0)
#define HieroClose(exec) HIERO_USE_((char *)(exec))
#define HieroBeginZone(name) HIERO_USE_((const char *)(name))
#define HieroEndZone() ((void)0)
#define HieroBeginZoneCopy(name) HieroBeginZone(name)
#define HieroGetZoneDepth() HIERO_GIVE_(0u, 0, 0)
#define HieroUnwindZones(depth) HIERO_USE_(depth)
#define HieroResetZones() ((void)0)
#define HieroGetZone(index, zone) HIERO_GIVE_(HIERO_ERROR_ABSENT, index, (char *)(zone))
#define HieroPrintZones(file) HIERO_GIVE_(HIERO_ERROR_ABSENT, file, 0)
#define HieroSaveZones(path) HIERO_GIVE_(HIERO_ERROR_ABSENT, (const char *)(path), 0)
#define HieroSetMark(text) HieroBeginZone(text)
#define HieroEndFrame() ((void)0)
#define HieroPauseProfile() ((void)0)
#define HieroResumeProfile() ((void)0)
#define HieroOpenCounters(events, flags) HIERO_GIVE_(HIERO_ERROR_ABSENT, (const char *)(events), flags)
#define HieroCloseCounters() ((void)0)
#define HieroStartCounters() ((void)0)
#define HieroStopCounters() ((void)0)
#define HieroResetCounters() ((void)0)
#define HieroReadCounters(values, count) HIERO_GIVE_(HIERO_ERROR_ABSENT, (char *)(values), count)
#define HieroAccumulateCounters(values, count) HieroReadCounters(values, count)
#define HieroErrorText(error) HIERO_GIVE_(HIERO_ABSENT_TEXT_, error, 0)

#endif /* HIERONYMUS_DISABLE */

#define HIERO_ABSENT_TEXT_ ((const char *)"hieronymus.library is not open")

/* A zone. The name must be a string literal: for any other, use HieroBeginZoneCopy. */
#define HIERO_BEGIN(name) HieroBeginZone("" name)
#define HIERO_END() HieroEndZone()

#ifdef __cplusplus
}

/* HIERO_ZONE("name") is a zone from there to the end of the block, however that is left. */
#ifdef HIERONYMUS_DISABLE
#define HIERO_ZONE(name) HIERO_BEGIN(name)
#else
class HieroScope {
public:
    explicit HieroScope(const char *name) : entered(IHieronymus != 0) { HieroBeginZone(name); }
    ~HieroScope() {
        if (entered)
            HieroEndZone();
    }

private:
    HieroScope(const HieroScope &);
    HieroScope &operator=(const HieroScope &);
    bool entered;
};

#define HIERO_JOIN_(a, b) a##b
#define HIERO_SCOPE_(line) HIERO_JOIN_(hiero_scope_, line)
#define HIERO_ZONE(name) HieroScope HIERO_SCOPE_(__LINE__)("" name)
#endif
#endif /* __cplusplus */

#endif
