# What the routines in the other files have in common. routines.rs fills in the names in braces.
#
# A routine refers to nothing outside the block but through `Shared`. It has these registers:
#
#   r31  the route       r29  the running task
#   r30  `Shared`        r28  the route's flags
#
# Frames and return addresses are kept as a compiler would keep them, so that a sample that lands
# here finds its callers.

.macro routine name
    .globl \name
\name:
.endm

# Jumps to the address in a field of the route in r11. r0, r11, r12 and CTR are free at a slot.
.macro go_on field
    lwz 0, \field(11)
    mtctr 0
    bctr
.endm

# Goes past the routines if the running task is ignored. Otherwise leaves that task in r0.
# An entry of `ignored` is a task's address plus 1, so that bdnz can compare it and spare CR.
.macro pass_ignored_task
    lwz 12, {system}(11)
    lwz 0, {this_task}(12)
    lwz 12, {shared}(11)
    rlwimi 12, 0, 32 + 2 - {ignored_shift}, 20, 29
    lwz 12, 0(12)
    subf 12, 0, 12
    mtctr 12
    bdnz 1f
    go_on {bypass}
1:
.endm

# Makes a frame, and keeps the registers from `first` on at its top.
.macro push bytes, first
    stwu 1, -\bytes(1)
    mflr 0
    stw 0, \bytes + 4(1)
    stmw \first, \bytes - 4 * (32 - \first)(1)
.endm

.macro pop bytes, first
    lwz 0, \bytes + 4(1)
    lmw \first, \bytes - 4 * (32 - \first)(1)
    mtlr 0
    addi 1, 1, \bytes
.endm

# Passes on a list of tags that points at those in the caller's frame, and leaves their address in r0.
.macro pass_tags frame
    li 0, {tag_more}
    stw 0, 8(1)
    addi 0, 1, \frame + 8
    stw 0, 12(1)
.endm

# Calls a method of the interface in r3.
.macro call_method position
    lwz 0, \position(3)
    mtctr 0
    bctrl
.endm

# Adds 1 to the word at `address`, even if an interrupt or another task does so meanwhile.
.macro increment address, result
7:  lwarx \result, 0, \address
    addi \result, \result, 1
    stwcx. \result, 0, \address
    bne- 7b
.endm

# `opcode` is that of mftb or of mfspr. Reads the time base into r20 and r0.
.macro read_time_base opcode
7:  .long (31 << 26) | (20 << 21) | (13 << 16) | (8 << 11) | (\opcode << 1)
    .long (31 << 26) | (0 << 21) | (12 << 16) | (8 << 11) | (\opcode << 1)
    .long (31 << 26) | (21 << 21) | (13 << 16) | (8 << 11) | (\opcode << 1)
    cmplw 21, 20
    bne- 7b
.endm

# Stores the time base in the frame. It changes r0, r20, r21 and cr0.
.macro note_time field
    andi. 0, 28, {is_classic}
    beq 5f
    read_time_base 371
    b 6f
5:  read_time_base 339
6:  stw 20, \field(1)
    stw 0, \field + 4(1)
.endm

# Loads the argument whose offset is in a field of the route, from those that the frame keeps at `from`.
.macro load_argument register, field, from=arguments
    lhz \register, \field(31)
    add \register, \register, 1
    lwz \register, \from(\register)
.endm

# Copies return addresses to `returns` in a frame of so many bytes, at most as many as CTR says. Leaves
# their `Shape` in r24, and adds them to r25; with `rotates` their order matters to that sum. It changes
# r0, r20 to r23, cr0 and cr7.
#
# It reads only between the caller's frame and the end of the task's stack. Where a page fault might be
# fatal it keeps to that frame's page, which has just been written to. cr7 is "greater" if that hides
# the end of the stack.
#
# If `found` is given, it goes there on meeting the return address in r19, and changes cr6 too.
.macro walk frame, returns, rotates, found
    addi 22, 1, \frame
    lwz 21, {stack_upper}(29)
    lwz 20, {stack_lower}(29)
    addi 21, 21, -8
    subf 23, 20, 22
    subf 20, 20, 21
    cmplw 7, 23, 20
    subf 21, 22, 21
    ble+ 7, 5f
    li 21, 0
5:  andi. 0, 28, {keeps_to_page}
    beq+ 6f
    ori 20, 22, {page_bytes} - 1
    addi 20, 20, -7
    subf 20, 22, 20
    cmplw 21, 20
    ble 6f
    mr 21, 20
    crset 29
6:  mr 23, 22
    addi 24, 1, \returns - 4
7:  lwz 0, 4(23)
    stwu 0, 4(24)
    .ifnb \found
    cmplw 6, 0, 19
    beq- 6, \found
    .endif
    .if \rotates
    rotlwi 25, 25, 7
    .endif
    add 25, 25, 0
    lwz 23, 0(23)
    subf 20, 22, 23
    cmplw 20, 21
    bdnzf 1, 7b
    subf 24, 1, 24
    addi 24, 24, 4 - \returns
    crandc 1, 1, 29
    ble 8f
    ori 24, 24, {is_whole}
8:
.endm
