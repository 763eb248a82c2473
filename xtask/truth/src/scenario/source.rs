//! Turns a scenario's steps into C or C++.
//!
//! All tasks and commands are one executable, which its argument tells what to be. It is installed
//! under each of their names, so that a scenario needs one compilation, and one more for each library.

use super::{Build, Ending, Heap, Kind, PROGRAM, Scenario, Step, Task};

pub const HEADERS: [(&str, &str); 3] = [
    ("prelude.h", include_str!("../../guest/prelude.h")),
    ("program.h", include_str!("../../guest/program.h")),
    ("contexts.h", include_str!("../../guest/contexts.h")),
];

/// Each call of `hieronymus.library` is made by a function whose name begins with one of these, so
/// that the truth's stacks show when it was made.
pub const BEGIN_ZONE: &str = "begin_zone_";
pub const END_ZONE: &str = "end_zone";
/// Ends the two innermost zones, as far as there are any.
pub const UNWIND_ZONES: &str = "unwind_zones";
pub const SET_MARK: &str = "set_mark_";
pub const END_FRAME: &str = "end_frame";
pub const PAUSE: &str = "pause_profile";
pub const RESUME: &str = "resume_profile";
/// The first function of a coroutine.
pub const COROUTINE: &str = "script_";
/// The function in which a task crashes.
pub const CRASH: &str = "crash";
/// The functions that a theme plants, and a check looks for in the truth.
pub const FLOAT_LOOP: &str = "float_loop";
pub const START_UP: &str = "start_up";
pub const HITCH: &str = "hitch";
pub const SCENE: &str = "menu";
/// A copy of the program. With an argument above this role, it only sleeps for the ticks beyond.
pub const SLEEPER: &str = "sleeper";
pub const SLEEPER_ROLE: u32 = 10_000;
/// A library's only public function.
pub const LIBRARY_ENTRY: &str = "Decode";
/// The functions that are on two stacks at once.
pub const STACK_CHANGERS: [&str; 2] = ["load_context", "swap_context"];
pub const DATA_FILES: [&str; 2] = ["level.dat", "sound.dat"];

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Program,
    Library,
    /// A shared object that the program is linked to.
    Linked,
    PlugIn,
}

/// One source file, and the file that is built from it.
pub struct Unit {
    pub name: String,
    pub form: Form,
    pub build: Build,
    pub text: String,
}

pub struct Sources {
    /// The program is the last.
    pub units: Vec<Unit>,
    /// The further names under which the program is installed.
    pub copies: Vec<String>,
}

pub fn write(scenario: &Scenario) -> Sources {
    let mut writer = Writer {
        unit: Unit::new(PROGRAM, Form::Program, &scenario.build),
        sources: Sources {
            units: Vec::new(),
            copies: vec![SLEEPER.into()],
        },
        commands: format!(
            "    if (role >= {SLEEPER_ROLE})\n        return IDOS->Delay(role - {SLEEPER_ROLE}), 0;\n"
        ),
        count: 0,
    };
    writer.program(scenario);
    writer.sources.units.push(writer.unit);
    writer.sources
}

impl Unit {
    fn new(name: &str, form: Form, build: &Build) -> Self {
        let second = match form {
            Form::Program => "#include \"program.h\"\n",
            Form::Library => "#include \"library.h\"\n",
            Form::Linked | Form::PlugIn => "",
        };
        Self {
            name: name.into(),
            form,
            build: build.clone(),
            text: format!("#include \"prelude.h\"\n{second}\n"),
        }
    }
}

struct Writer {
    unit: Unit,
    sources: Sources,
    /// The lines of `main` that choose a command by the argument.
    commands: String,
    count: u32,
}

impl Writer {
    fn program(&mut self, scenario: &Scenario) {
        let mut opening = String::from(
            "    IExec->InitSemaphore(&locks[0]);\n    IExec->InitSemaphore(&locks[1]);\n",
        );
        if scenario.has(Kind::uses_library) {
            self.define("#include \"hieronymus.h\"");
            opening += "    HieroOpen(IExec);\n";
        }
        if scenario.has(|kind| *kind == Kind::WaitTof) {
            opening += "    IGraphics = (__typeof__(IGraphics))open_interface(\"graphics.library\", 50);\n";
        }
        if scenario.has(|kind| matches!(kind, Kind::Poll(_))) {
            opening += "    ITimer = (__typeof__(ITimer))IExec->GetInterface(\
                (struct Library *)IExec->FindName(&SysBase->DeviceList, \"timer.device\"), \"main\", 1, NULL);\n";
        }
        if scenario.has(|kind| matches!(kind, Kind::SharedObject { is_plug_in, .. } if *is_plug_in))
        {
            self.define("static uint32 root;");
            opening += "    root = own_elf_handle();\n";
        }
        let (mut programs, mut threads) = (String::new(), String::new());
        for (index, task) in scenario.tasks.iter().enumerate() {
            let (name, priority) = (task.name(index), task.priority);
            self.task(index, task);
            match task.starts_at {
                _ if index == 0 => {}
                Some(_) => {
                    programs +=
                        &format!("    if (role == {index})\n        return task_{index}(), 0;\n");
                    self.sources.copies.push(name);
                }
                None => {
                    threads += &format!("    start_thread(\"{name}\", task_{index}, {priority});\n")
                }
            }
        }
        // A program stays loaded for its threads.
        let closing = match threads.is_empty() {
            true if scenario.has(Kind::uses_library) => "    HieroClose(IExec);\n    return 0;",
            true => "    return 0;",
            false => "    for (;;)\n        IDOS->Delay(500);",
        };
        let commands = std::mem::take(&mut self.commands);
        self.define(&format!(
            "int main(int argc, char **argv) {{\n    int32 role = argc > 1 ? number(argv[1]) : 0;\n\
             {commands}{opening}{programs}{threads}    task_0();\n{closing}\n}}"
        ));
    }

    fn task(&mut self, index: usize, task: &Task) {
        let mut text = format!("    uint32 x = {index} + 1;\n");
        if task.priority != 0 {
            text += &format!(
                "    IExec->SetTaskPri(IExec->FindTask(NULL), {});\n",
                task.priority
            );
        }
        text += &self.steps(&task.start_up);
        let round = indent(&self.steps(&task.round));
        text += &match task.ending {
            Ending::Never => format!("    for (;;) {{\n{round}        OPAQUE();\n    }}\n"),
            Ending::Returns(rounds) | Ending::Crashes(rounds) => {
                format!("    for (uint32 round = 0; round < {rounds}; round++) {{\n{round}    }}\n")
            }
        };
        if let Ending::Crashes(_) = task.ending {
            self.define_once(&format!(
                "PLAIN NOINLINE void {CRASH}(uint32 x) {{ static int *volatile nowhere; *nowhere = x; }}"
            ));
            text += &format!("    {CRASH}(x);\n");
        }
        self.define(&format!(
            "static NOINLINE void task_{index}(void) {{\n{text}    OPAQUE();\n}}"
        ));
    }

    fn define(&mut self, text: &str) {
        self.unit.text += &format!("{text}\n\n");
    }

    fn define_once(&mut self, text: &str) {
        if !self.unit.text.contains(text) {
            self.define(text);
        }
    }

    /// Defines a function with these statements, and returns the statement that calls it.
    fn function(&mut self, head: &str, name: &str, statements: &str) -> String {
        self.define(&format!(
            "{head} uint32 {name}(uint32 x) {{\n{statements}    OPAQUE();\n    return x;\n}}"
        ));
        format!("x = {name}(x);")
    }

    /// Defines a function that only calls `hieronymus.library`, and returns the statement that calls it.
    fn library_call(&mut self, name: &str, call: &str) -> String {
        self.define_once(&format!(
            "PLAIN NOINLINE void {name}(void) {{ {call}; __asm__ volatile(\"\"); }}"
        ));
        format!("{name}();")
    }

    fn begin_zone(&mut self, zone: u8) -> String {
        self.library_call(
            &format!("{BEGIN_ZONE}{zone}"),
            &format!("HIERO_BEGIN(\"{zone}\")"),
        )
    }

    fn steps(&mut self, steps: &[Step]) -> String {
        String::from_iter(steps.iter().map(|step| indent(&self.step(step))))
    }

    /// How many rounds of `WORK` take about so many instructions.
    fn rounds(&self, instructions: u32) -> u32 {
        instructions / if self.unit.build.level == "0" { 72 } else { 38 }
    }

    /// The statements of a step. The functions that they call are defined first.
    fn step(&mut self, step: &Step) -> String {
        self.count += 1;
        let n = self.count;
        match &step.kind {
            Kind::Work(amount) if self.rounds(*amount) == 0 => "STIR();".into(),
            Kind::Work(amount) => format!("WORK({});", self.rounds(*amount)),
            Kind::CountDown(amount) => {
                format!("for (volatile uint32 left = {}; left--;) {{}}", amount / 5)
            }
            Kind::Burn(amount) => format!("BURN({});", amount / 64 + 1),
            Kind::Shared(which, amount) => {
                let name = ["shared_leaf", "shared_parent", "maybe_inlined"][usize::from(*which)];
                format!("x = {name}(x, {});", self.rounds(*amount))
            }
            Kind::Copy(amount) => format!(
                "for (uint32 i = 0; i < {}; i++)\n    memcpy(buffer, buffer + 4096, 400);",
                amount / 1200 + 1
            ),
            Kind::Poll(amount) => format!(
                "for (uint32 i = 0; i < {}; i++)\n    ITimer->ReadEClock((struct EClockVal *)buffer);",
                amount / 66 + 1
            ),
            Kind::Float(amount) => format!(
                "__asm__ volatile(\"mtctr %0\\n1:\\n.rept 15\\n.long 0xfc000090\\n.endr\\nbdnz 1b\" \
                 : : \"r\"({}) : \"ctr\"); /* fmr 0,0 */",
                amount / 16 + 1
            ),
            Kind::Switch | Kind::ComputedGoto | Kind::Scenes(..) => self.choice(n, step),
            Kind::Library { .. } | Kind::SharedObject { .. } => self.other_unit(n, step),
            kind => {
                let body = self.steps(&step.body);
                (self.call(n, kind, &body)).unwrap_or_else(|| self.behaviour(n, kind, &body))
            }
        }
    }

    /// A step that calls a function with `body` in it, if `kind` is such a step.
    fn call(&mut self, n: u32, kind: &Kind, body: &str) -> Option<String> {
        const KEPT: &str = "static NOINLINE";
        Some(match kind {
            Kind::Call => self.function(KEPT, &format!("call_{n}"), body),
            Kind::Named(name) => self.function(KEPT, name, body),
            Kind::Inlinable => self.function("static", &format!("small_{n}"), body),
            Kind::TailCall => {
                self.function(KEPT, &format!("landing_{n}"), body);
                self.define(&format!(
                    "{KEPT} uint32 jump_{n}(uint32 x) {{\n    WORK(1);\n    return landing_{n}(x);\n}}"
                ));
                format!("x = jump_{n}(x);")
            }
            Kind::Method if self.unit.build.is_cpp => {
                self.function("template <>", &format!("game::Mob<{n}>::act"), body);
                self.define(&format!(
                    "static game::Mob<{n}> mob_{n};\nstatic game::Actor *volatile actor_{n} = &mob_{n};"
                ));
                format!("x = actor_{n}->act(x);")
            }
            Kind::Pointer | Kind::Method => {
                self.function(KEPT, &format!("target_{n}"), body);
                self.define(&format!(
                    "static volatile Function pointer_{n} = target_{n};"
                ));
                format!("x = pointer_{n}(x);")
            }
            Kind::Recursion(depth) => {
                self.define(&format!(
                    "{KEPT} uint32 descend_{n}(uint32 x, uint32 depth) {{\n    if (!depth)\n        return x;\n\
                     {body}    x = descend_{n}(x, depth - 1);\n    OPAQUE();\n    return x;\n}}"
                ));
                format!("x = descend_{n}(x, {depth});")
            }
            Kind::Alloca => {
                let room = "    volatile char *room = (char *)__builtin_alloca(x % 512 + 16);\n    room[0] = x;\n";
                let statements = format!("{room}    END_BLOCK();\n{body}    x += room[0];\n");
                self.function(KEPT, &format!("grow_{n}"), &statements)
            }
            Kind::LargeFrame(bytes) => {
                let room = format!("    volatile char room[{bytes}];\n    room[0] = x;\n");
                let statements = format!("{room}{body}    x += room[0];\n");
                self.function(KEPT, &format!("large_{n}"), &statements)
            }
            Kind::Escape => {
                let head = format!("{KEPT} __attribute__((noreturn)) void");
                self.define(&format!(
                    "static Context way_out_{n};\nstatic volatile uint32 result_{n};\n\
                     {head} fail_{n}(uint32 x) {{\n{body}    result_{n} = x;\n    load_context(&way_out_{n});\n}}\n\
                     {head} doomed_{n}(uint32 x) {{\n    WORK(2);\n    fail_{n}(x);\n}}"
                ));
                let statements = format!(
                    "    if (!save_context(&way_out_{n}))\n        doomed_{n}(x);\n    x = result_{n};\n"
                );
                self.function(KEPT, &format!("attempt_{n}"), &statements)
            }
            Kind::Coroutine => {
                let round = indent(body);
                self.define(&format!(
                    "static Context home_{n}, job_{n};\nstatic uint32 stack_{n}[8192] __attribute__((aligned(16)));\n\
                     {KEPT} void {COROUTINE}{n}(void) {{\n    for (uint32 x = {n};;) {{\n{round}        OPAQUE();\n        \
                     swap_context(&job_{n}, &home_{n});\n    }}\n}}"
                ));
                let statements = format!(
                    "    if (!job_{n}.words[0]) {{\n        job_{n}.words[0] = (uint32){COROUTINE}{n};\n        \
                     job_{n}.words[1] = (uint32)&stack_{n}[8184];\n    }}\n    swap_context(&home_{n}, &job_{n});\n"
                );
                self.function(KEPT, &format!("resume_{n}"), &statements)
            }
            Kind::Command => {
                let (name, role) = (format!("tool{n}"), 100 + n);
                self.function(KEPT, &format!("tool_{n}"), body);
                self.commands +=
                    &format!("    if (role == {role})\n        return tool_{n}(1), 0;\n");
                self.sources.copies.push(name.clone());
                format!("IDOS->SystemTagList(\"{name} {role}\", NULL);")
            }
            _ => return None,
        })
    }

    /// A step that runs one step of its body.
    fn choice(&mut self, n: u32, step: &Step) -> String {
        let ways = Vec::from_iter(
            step.body
                .iter()
                .map(|step| indent(&indent(&self.step(step)))),
        );
        let way = |index: usize| ways.get(index).cloned().unwrap_or_default();
        // With fewer cases a compiler makes no table.
        let cases = 0..ways.len().max(6);
        let statements = match step.kind {
            Kind::Scenes(period, last) => format!(
                "    static uint32 count;\n    if (count++ % {period} < {}) {{\n{}    }} else {{\n{}    }}\n",
                period - last,
                way(0),
                way(1)
            ),
            Kind::Switch => {
                let case = |i| {
                    format!(
                        "    case {i}: {{\n{}        x += {i} * x >> {i};\n        break;\n    }}\n",
                        way(i)
                    )
                };
                let all = String::from_iter(cases.map(case));
                format!(
                    "    uint32 way = (x >> 9) % {};\n    __asm__(\"\" : \"+r\"(way));\n    switch (way) {{\n{all}    }}\n",
                    ways.len().max(1)
                )
            }
            _ => {
                let labels = String::from_iter(cases.clone().map(|i| format!("&&way_{i}, ")));
                let case = |i| {
                    format!(
                        "way_{i}: {{\n{}        x += {i};\n        goto done;\n    }}\n",
                        way(i)
                    )
                };
                format!(
                    "    static void *const ways[] = {{{labels}}};\n    uint32 way = (x >> 9) % {};\n    \
                     __asm__(\"\" : \"+r\"(way));\n    goto *ways[way];\n{}done:\n",
                    ways.len().max(1),
                    String::from_iter(cases.map(case))
                )
            }
        };
        self.function("static NOINLINE", &format!("choose_{n}"), &statements)
    }

    /// A step whose body is in a library or a shared object.
    fn other_unit(&mut self, n: u32, step: &Step) -> String {
        let (name, form, build) = match &step.kind {
            Kind::Library { build, .. } => (format!("codec{n}.library"), Form::Library, build),
            Kind::SharedObject { is_plug_in, build } => {
                let form = if *is_plug_in {
                    Form::PlugIn
                } else {
                    Form::Linked
                };
                (format!("part{n}.so"), form, build)
            }
            _ => unreachable!("no other step has a build"),
        };
        let outer = std::mem::replace(&mut self.unit, Unit::new(&name, form, build));
        let body = self.steps(&step.body);
        if form == Form::Library {
            self.define(&format!(
                "uint32 {LIBRARY_ENTRY}(APTR self, uint32 x) {{\n{body}    OPAQUE();\n    return x;\n}}\n\n\
                 LIBRARY(\"{name}\", 1, {LIBRARY_ENTRY})"
            ));
        } else {
            self.function("PLAIN", &format!("part_{n}"), &body);
        }
        let unit = std::mem::replace(&mut self.unit, outer);
        self.sources.units.push(unit);
        match step.kind {
            Kind::Library { unloads, .. } => {
                format!("x = use_library(\"{name}\", {}, x);", u8::from(unloads))
            }
            _ if form == Form::PlugIn => {
                format!("if (root)\n    x = use_plug_in(\"{name}\", \"part_{n}\", root, x);")
            }
            _ => {
                self.define(&format!("PLAIN uint32 part_{n}(uint32 x);"));
                format!("x = part_{n}(x);")
            }
        }
    }

    /// A step that stays in its function, and deals with the OS.
    fn behaviour(&mut self, n: u32, kind: &Kind, body: &str) -> String {
        let between = |before: &str, after: &str| format!("{before}\n{{\n{body}}}\n{after}");
        let with_file = |name: &str, mode: &str, blocks: u32, calls: &str| {
            format!(
                "BPTR file_{n} = IDOS->Open(\"{name}\", {mode});\nif (file_{n}) {{\n    \
                 for (uint32 i = 0; i < {blocks}; i++) {{\n{}    }}\n    IDOS->Close(file_{n});\n}}",
                indent(&indent(calls))
            )
        };
        // As clib4 does. A step's number chooses among the ways of using a file.
        let lock_first = |name: &str| match n % 2 {
            0 => format!(
                "BPTR lock_{n} = IDOS->Lock(\"{name}\", SHARED_LOCK);\nif (lock_{n})\n    IDOS->UnLock(lock_{n});\n"
            ),
            _ => String::new(),
        };
        match *kind {
            Kind::Every(period, first) => format!(
                "static uint32 count_{n};\nif (count_{n}++ % {period} == {first}) {{\n{body}}}"
            ),
            Kind::Repeat(count) => {
                format!("for (uint32 i_{n} = 0; i_{n} < {count}; i_{n}++) {{\n{body}}}")
            }
            Kind::Delay(ticks) => format!("IDOS->Delay({ticks});"),
            Kind::WaitTof => "IGraphics->WaitTOF();".into(),
            Kind::Lock(lock) => between(
                &format!("IExec->ObtainSemaphore(&locks[{lock}]);"),
                &format!("IExec->ReleaseSemaphore(&locks[{lock}]);"),
            ),
            Kind::Forbid => between("IExec->Forbid();", "IExec->Permit();\nOPAQUE();"),
            Kind::Disable => between("IExec->Disable();", "IExec->Enable();\nOPAQUE();"),
            Kind::Read {
                file,
                blocks,
                size,
                seeks,
            } => {
                let mut calls = match (n % 3, size) {
                    (1, ..100) => format!("IDOS->FGetC(file_{n});"),
                    (1, _) => format!("IDOS->FRead(file_{n}, buffer, 4, {});", size / 4),
                    _ => format!("IDOS->Read(file_{n}, buffer, {size});"),
                };
                if seeks {
                    calls += &format!(
                        "\nIDOS->ChangeFilePosition(file_{n}, x % 999, OFFSET_BEGINNING);"
                    );
                }
                let name = DATA_FILES[usize::from(file)];
                lock_first(name) + &with_file(name, "MODE_OLDFILE", blocks, &calls)
            }
            Kind::Write { blocks, size } => {
                let call = match n % 3 {
                    1 => format!("IDOS->FWrite(file_{n}, buffer, 2, {});", size / 2),
                    _ => format!("IDOS->Write(file_{n}, buffer, {size});"),
                };
                with_file("RAM:saved", "MODE_NEWFILE", blocks, &call)
            }
            Kind::OpenMissing(which) => {
                let name = format!("missing{which}");
                lock_first(&name) + &format!("IDOS->Open(\"{name}\", MODE_OLDFILE);")
            }
            Kind::Allocate { from, size, kept } => {
                let (take, give) = heap_calls(from, size);
                let held = format!("static APTR held_{n}[{}];", kept.unwrap_or(0).max(1));
                let place =
                    format!("APTR *place_{n} = &held_{n}[count_{n}++ % (sizeof held_{n} / 4)];");
                let begin = format!("{held}\nstatic uint32 count_{n};\n{place}");
                let give = format!("if (*place_{n}) {{ APTR block = *place_{n}; {give}; }}");
                let take = format!("{{ APTR block; {take}; *place_{n} = block; }}");
                match kept {
                    Some(0) => between(&format!("{begin}\n{take}"), &give),
                    Some(_) => between(&format!("{begin}\n{give}\n{take}"), ""),
                    None => between(&format!("{begin}\n{take}"), ""),
                }
            }
            // This one has another inside it, and both are left as by an error.
            Kind::Zone(3) => between(
                &(self.begin_zone(3) + &self.begin_zone(4)),
                &self.library_call(
                    UNWIND_ZONES,
                    "unsigned depth = HieroGetZoneDepth(); HieroUnwindZones(depth > 2 ? depth - 2 : 0)",
                ),
            ),
            Kind::Zone(zone) => between(&self.begin_zone(zone), &self.library_call(END_ZONE, "HIERO_END()")),
            Kind::StrayZoneEnd => self.library_call(END_ZONE, "HIERO_END()"),
            Kind::Mark(mark) => self.library_call(
                &format!("{SET_MARK}{mark}"),
                &format!("HieroSetMark(\"{}\")", mark_text(&mark.to_string())),
            ),
            Kind::Pause => between(
                &self.library_call(PAUSE, "HieroPauseProfile()"),
                &self.library_call(RESUME, "HieroResumeProfile()"),
            ),
            Kind::EndFrame => self.library_call(END_FRAME, "HieroEndFrame()"),
            _ => unreachable!("{kind:?} has been written by now"),
        }
    }
}

/// The function in one of newlib's slots.
fn newlib(function: &str) -> String {
    let start = format!("newlib.library\tmain\t{function}\t");
    let row = include_str!("../../../../bindings/abi/vtables.tsv")
        .lines()
        .find_map(|it| it.strip_prefix(&start));
    let offset = row
        .and_then(|it| it.split('\t').next())
        .expect("newlib has it");
    format!("in_newlib({offset})")
}

/// The statements that allocate `block`, and that free it.
fn heap_calls(heap: Heap, size: u32) -> (String, String) {
    match heap {
        Heap::Vector => (
            format!("block = IExec->AllocVec({size}, MEMF_SHARED)"),
            "IExec->FreeVec(block)".into(),
        ),
        Heap::Sized => (
            format!("block = IExec->AllocMem({size}, MEMF_SHARED)"),
            format!("IExec->FreeMem(block, {size})"),
        ),
        Heap::Pool => (
            format!(
                "block = IExec->CreatePool(MEMF_SHARED, 4096, 1024); IExec->AllocPooled(block, {size})"
            ),
            "IExec->DeletePool(block)".into(),
        ),
        Heap::Object => (
            "block = (APTR)IExec->AllocSysObject(ASOT_LIST, NULL)".into(),
            "IExec->FreeSysObject(ASOT_LIST, block)".into(),
        ),
        Heap::Newlib => (
            format!(
                "block = (APTR){}({}({size}, 0), 2 * {size})",
                newlib("realloc"),
                newlib("malloc")
            ),
            format!("{}((uint32)block, 0)", newlib("free")),
        ),
    }
}

/// The text of the mark that the function with this ending sets.
pub fn mark_text(ending: &str) -> String {
    format!("scene{ending}")
}

fn indent(text: &str) -> String {
    String::from_iter(text.lines().map(|line| format!("    {line}\n")))
}
