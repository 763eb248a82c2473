# The code that is copied into the block. block.rs describes it, and fills in the names in braces.
#
# A stub enters each routine with its route in r11. No routine refers to anything outside the block
# but through `Shared`. r0, r11, r12 and CTR are free at any call; a routine that goes on to a
# function of unknown signature leaves all else as it found it.

# Goes straight to the library if the running task is ignored. Otherwise leaves that task in r0.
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
    go_on {target}
1:
.endm

.macro go_on field
    lwz 0, \field(11)
    mtctr 0
    bctr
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

# `opcode` is that of mftb or of mfspr. Reads the time base into r12 and r0.
.macro read_time_base opcode
7:  .long (31 << 26) | (12 << 21) | (13 << 16) | (8 << 11) | (\opcode << 1)
    .long (31 << 26) | (0 << 21) | (12 << 16) | (8 << 11) | (\opcode << 1)
    .long (31 << 26) | (10 << 21) | (13 << 16) | (8 << 11) | (\opcode << 1)
    cmplw 10, 12
    bne- 7b
.endm

# Stores the time base in the frame. It changes r0, r10, r12 and cr0.
.macro note_time field
    lwz 12, {shared}(11)
    lwz 12, {is_classic}(12)
    cmpwi 12, 0
    beq 5f
    read_time_base 371
    b 6f
5:  read_time_base 339
6:  stw 12, \field(1)
    stw 0, \field + 4(1)
.endm

# Copies the notice in the frame to the ring, and wakes the reader if `least` were waiting already.
# The reader's own calls are left out, or it would wake itself for ever.
.macro post least
    lwz 3, {shared}(11)
    lwz 3, {exec}(3)
    call_method {disable}
    lwz 11, {notice_route}(1)
    lwz 11, {shared}(11)
    lwz 3, {exec}(11)
    lwz 4, {reader}(11)
    lwz 0, {notice_task}(1)
    cmplwi 4, 0
    beq- 8f
    cmplw 4, 0
    beq- 8f
    lwz 6, {written}(11)
    lwz 7, {taken}(11)
    subf 7, 7, 6
    lwz 8, {notice_mask}(11)
    cmplw 7, 8
    ble+ 4f
    addi 6, 11, {lost}
    increment 6, 7
    b 8f
4:  and 8, 6, 8
    mulli 8, 8, {notice_bytes}
    lwz 9, {notices}(11)
    add 9, 9, 8
    addi 10, 1, {notice}
    lhz 0, {notice_pairs}(1)
    mtctr 0
    addi 9, 9, -4
    addi 10, 10, -4
5:  lwz 0, 4(10)
    lwzu 8, 8(10)
    stw 0, 4(9)
    stwu 8, 8(9)
    bdnz 5b
    addi 6, 6, 1
    stw 6, {written}(11)
    cmplwi 7, \least
    blt 8f
    lwz 5, {signals}(11)
    call_method {signal}
    lwz 11, {notice_route}(1)
    lwz 3, {shared}(11)
    lwz 3, {exec}(3)
8:  call_method {enable}
.endm

.macro routine name
    .globl \name
\name:
.endm

    .section .rodata.hieronymus_stubs, "a"
    .p2align 2

# Counts a call at its site: the route, the return address and the task. Then goes on.
#
# A site is put in its bucket only once it is whole. Two tasks may each add the same one, which the
# reader sums. A task that has slept here since an earlier run may link the sites into a circle, so
# the search is bounded.
routine hieronymus_stubs_count
    pass_ignored_task
    stwu 1, -32(1)
    stw 7, 8(1)
    stw 8, 12(1)
    stw 9, 16(1)
    stw 10, 20(1)
    mfcr 8
    mflr 9
    xor 10, 9, 11
    xor 10, 10, 0
    lwz 12, {shared}(11)
    rlwimi 12, 10, 0, 20, 29
    addi 10, 12, {buckets}
    li 7, 32
    mtctr 7
    lwz 12, 0(10)
2:  cmplwi 12, 0
    beq- 4f
    lwz 7, {site_return}(12)
    cmplw 7, 9
    bne- 3f
    lwz 7, {site_route}(12)
    cmplw 7, 11
    bne- 3f
    lwz 7, {site_task}(12)
    cmplw 7, 0
    bne- 3f
8:  increment 12, 7
    mtcrf 255, 8
    lwz 7, 8(1)
    lwz 8, 12(1)
    lwz 9, 16(1)
    lwz 10, 20(1)
    addi 1, 1, 32
    go_on {after_count}
3:  lwz 12, {site_next}(12)
    bdnz 2b
4:  lwz 12, {shared}(11)
    addi 12, 12, {sites_used}
5:  lwarx 7, 0, 12
    cmplwi 7, {site_count}
    bge- 9f
    addi 7, 7, 1
    stwcx. 7, 0, 12
    bne- 5b
    mulli 7, 7, {site_bytes}
    lwz 12, {sites} - {sites_used}(12)
    add 12, 12, 7
    addi 12, 12, -{site_bytes}
    stw 11, {site_route}(12)
    stw 0, {site_task}(12)
    stw 9, {site_return}(12)
6:  lwz 7, 0(10)
    stw 7, {site_next}(12)
    lwarx 0, 0, 10
    cmplw 0, 7
    bne- 6b
    stwcx. 12, 0, 10
    bne- 6b
    b 8b
9:  addi 12, 12, {lost} - {sites_used}
    b 8b

# Tells the reader that a game frame has ended. Then goes on.
routine hieronymus_stubs_frame
    pass_ignored_task
    stwu 1, -96(1)
    stw 0, {notice_task}(1)
    mflr 0
    stw 0, 100(1)
    stw 0, {notice_argument}(1)
    stw 11, {notice_route}(1)
    .irp register, 3, 4, 5, 6, 7, 8, 9, 10
    stw \register, 48 + 4 * \register(1)
    .endr
    mfcr 0
    stw 0, 56(1)
    lis 0, {head_pairs}
    stw 0, {notice_pairs}(1)
    note_time {notice_end}
    post 0
    .irp register, 3, 4, 5, 6, 7, 8, 9, 10
    lwz \register, 48 + 4 * \register(1)
    .endr
    lwz 11, {notice_route}(1)
    lwz 0, 56(1)
    mtcrf 255, 0
    lwz 0, 100(1)
    mtlr 0
    addi 1, 1, 96
    go_on {after_frame}

# Makes a call of DOS, and tells the reader of it. Its first argument is a handle or a name, and
# none is beyond r9.
routine hieronymus_stubs_file
    pass_ignored_task
    stwu 1, -{file_frame}(1)
    stw 0, {notice_task}(1)
    mflr 0
    stw 0, {file_frame} + 4(1)
    stw 11, {notice_route}(1)
    stw 4, {notice_argument}(1)
    stw 6, {notice_block_size}(1)
    note_time {notice_start}
    lwz 0, {target}(11)
    mtctr 0
    bctrl
    stw 3, {notice_result}(1)
    stw 4, {file_frame} - 4(1)
    lwz 11, {notice_route}(1)
    note_time {notice_end}

    # The return addresses, as far as the frames rise within the task's stack.
    lwz 6, {notice_task}(1)
    lwz 8, {stack_upper}(6)
    lwz 6, {stack_lower}(6)
    addi 8, 8, -8
    cmplw 1, 6
    bge+ 2f
    li 8, 0
2:  addi 7, 1, {file_frame}
    addi 5, 1, {notice_returns} - 4
    mr 9, 5
    li 0, {return_count}
    mtctr 0
3:  lwz 0, 4(7)
    stwu 0, 4(9)
    lwz 6, 0(7)
    cmplw 6, 7
    ble- 4f
    cmplw 6, 8
    mr 7, 6
    bdnzf 1, 3b
4:  subf 6, 5, 9
    sth 6, {notice_return_bytes}(1)

    # The name, if the function takes one.
    lhz 0, {takes_name}(11)
    cmpwi 0, 0
    beq+ 3f
    addi 9, 1, {notice_name} - 1
    lwz 7, {notice_argument}(1)
    cmplwi 7, 0
    beq- 2f
    addi 7, 7, -1
    li 0, {name_bytes} - 1
    mtctr 0
1:  lbzu 0, 1(7)
    stbu 0, 1(9)
    cmpwi 0, 0
    bdnzf 2, 1b
2:  li 0, 0
    stbu 0, 1(9)
3:  subf 9, 1, 9
    addi 9, 9, 8 - {notice}
    srwi 9, 9, 3
    sth 9, {notice_pairs}(1)

    post {waking_notices}
    lwz 3, {notice_result}(1)
    lwz 4, {file_frame} - 4(1)
    lwz 0, {file_frame} + 4(1)
    mtlr 0
    addi 1, 1, {file_frame}
    blr

# Calls GetInterface, and patches what that returns: a clone is in no list, and need not have been
# copied from a patched table. A slot gets a stub only if it holds the very target of that stub.
routine hieronymus_stubs_interface
    pass_ignored_task
    stwu 1, -32(1)
    mflr 0
    stw 0, 36(1)
    .irp register, 27, 28, 29, 30, 31
    stw \register, 4 * (\register - 24)(1)
    .endr
    lwz 30, {shared}(11)
    lwz 0, {target}(11)
    mtctr 0
    bctrl
    mr. 31, 3
    beq- 9f
    lwz 27, {routes_used}(30)
    lwz 28, {stubs}(30)
    lwz 29, {routes}(30)
2:  addic. 27, 27, -1
    blt 9f
    lwz 7, {target}(29)
    lwz 0, 0(29)
    cmplw 0, 7
    beq 3f
    lhz 5, {position}(29)
    lwz 0, {positive_size}(31)
    addi 6, 5, 4
    cmplw 6, 0
    bgt 3f
    lwzx 0, 31, 5
    cmplw 0, 7
    bne+ 3f
    lwz 3, {exec}(30)
    mr 4, 31
    mr 6, 28
    call_method {set_method}
    cmplwi 3, 0
    bne+ 3f
    addi 3, 30, {refused}
    increment 3, 4
3:  addi 28, 28, {stub_bytes}
    addi 29, 29, {route_bytes}
    b 2b
9:  mr 3, 31
    .irp register, 27, 28, 29, 30, 31
    lwz \register, 4 * (\register - 24)(1)
    .endr
    lwz 0, 36(1)
    mtlr 0
    addi 1, 1, 32
    blr

routine hieronymus_stubs_end
    .text
