# Each instruction is followed by its answer: the registers that hold return addresses, and then
# the first chain word that does. A `?` marks those that only a trace from the entry settles; the
# trace's answer follows the slash.

gcc_function:
    stwu 1,-32(1)       # lr 1
    mflr 0              # lr 2
    stw 31,28(1)        # lr 2
    stw 0,36(1)         # lr 2
    bl leaf             # 1
    lwz 0,36(1)         # 1
    addi 1,1,32         # 1
    mtlr 0              # 0
    blr                 # lr 1

leaf:
    addi 3,3,1          # lr 1
    bdnz leaf           # lr 1
    blr                 # lr 1

saves_before_it_pushes:
    mflr 0              # lr 1
    stw 0,4(1)          # lr 1
    stwu 1,-16(1)       # 0
    bctrl               # 1
    lwz 0,20(1)         # 1
    mtlr 0              # 1
    addi 1,1,16         # lr 2
    b leaf              # lr 1

vbcc_function:
    mflr 11             # lr 1
    stw 11,4(1)         # lr 1
    stwu 1,-16(1)       # 0
    mtlr 3              # 1
    blrl                # 1
    lwz 11,20(1)        # 1
    addi 1,1,16         # 1
    mtlr 11             # 0
    blr                 # lr 1

shrink_wrapped:
    cmpwi 3,0           # lr 1
    beq 1f              # lr 1
    stwu 1,-16(1)       # lr 1
    mflr 0              # lr 2
    stw 0,20(1)         # lr 2
    bl never_returns    # 1
1:  li 3,0              # lr 1
    blr                 # lr 1

large_frame_with_alloca:
    mr 12,1             # lr 1
    lis 0,-2            # lr 1
    stwux 1,1,0         # lr 1
    mflr 0              # lr 2
    stw 0,4(12)         # lr 2
    mr 31,1             # 1
    lwz 9,0(1)          # 1
    stwux 9,1,3         # 1
    bl leaf             # 1
    lwz 11,0(1)         # 1
    lwz 0,4(11)         # 1
    mtlr 0              # 1
    mr 1,11             # lr 2
    blr                 # lr 1

position_independent:
    stwu 1,-16(1)       # lr 1
    mflr 0              # lr 2
    bcl 20,31,1f        # lr 2
1:  stw 30,8(1)         # r0 2
    mflr 30             # r0 2
    stw 0,20(1)         # r0 2
    bl never_returns    # 1

position_independent_leaf:
    stwu 1,-16(1)       # lr 1
    mflr 12             # lr 2
    bcl 20,31,1f        # lr 2
1:  mflr 30             # r12 2
    mtlr 12             # r12 2
    addi 1,1,16         # lr 2
    blr                 # lr 1

restores_only_r31:
    stwu 1,-16(1)       # lr 1
    mflr 0              # lr 2
    stw 31,12(1)        # lr 2
    stw 0,20(1)         # lr 2
    bl leaf             # 1
    addi 11,1,16        # 1
    b _restgpr_30_x+4   # 1

uses_helpers:
    mflr 0              # lr 1
    stwu 1,-32(1)       # lr 1
    addi 11,1,32        # lr 2
    bl _savegpr_30      # lr 2
    stw 0,36(1)         # r0 2
    bl leaf             # 1
    addi 11,1,32        # 1
    b _restgpr_30_x     # 1

_savegpr_30:
    stw 30,-8(11)       # helper
    stw 31,-4(11)       # helper
    blr                 # helper

_restgpr_30_x:
    lwz 30,-8(11)       # 1
    lwz 0,4(11)         # 1
    lwz 31,-4(11)       # 1
    mtlr 0              # 1
    mr 1,11             # lr 2
    blr                 # lr 1

built_with_pg:
    mflr 0              # lr 1
    stw 0,4(1)          # lr 1
    lis 12,1            # 0
    bl _mcount          # 0
    stwu 1,-16(1)       # lr 1
    addi 1,1,16         # lr 2
    blr                 # lr 1

_mcount:
    stwu 1,-48(1)       # lr 0
    mflr 4              # lr 1
    stw 4,44(1)         # lr 1
    bl leaf             # lr 1
    lwz 0,44(1)         # 2?
    mtctr 0             # 2?
    lwz 0,52(1)         # ctr 1
    mtlr 0              # ctr 1
    addi 1,1,48         # ctr 1
    bctr                # ctr 0

library_stub:
    li 12,116           # lr 1? / lr 1
    b library_call      # lr 1? / lr 1

library_call:
    lis 11,1            # lr 1? / lr 1
    lwz 0,0(11)         # lr 1? / lr 1
    lwzx 11,12,0        # lr 1? / lr 1
    mtctr 11            # lr 1? / lr 1
    bctr                # lr 1? / lr 1

switch:
    stwu 1,-16(1)       # lr 1
    mflr 0              # lr 2
    stw 0,20(1)         # lr 2
    cmplwi 3,2          # 1
    bgt 2f              # 1
1:  slwi 3,3,2          # lr 1? / 1
    lwzx 9,4,3          # lr 1? / 1
    mtctr 9             # lr 1? / 1
    bctr                # lr 1? / 1
    lbzu 3,1(31)        # lr 1? / 1
    b 1b                # lr 1? / 1
2:  bl never_returns    # 1

keeps_a_variable_in_lr:
    stwu 1,-32(1)       # lr 1
    mflr 0              # lr 2
    stw 0,36(1)         # lr 2
    bl leaf             # 1
    mtlr 3              # 1
    mflr 6              # 1
    stw 6,12(1)         # 1
    mflr 0              # 1
    addi 0,3,1          # 1
    stw 0,20(1)         # 1
    mflr 0              # 1
    bl leaf             # 1
    mtlr 3              # lr 0? / 1
1:  b 1b                # lr 1? / 1

fills_lr_before_it_saves:
    stwu 1,-32(1)       # lr 1
    mflr 0              # lr 2
    mtlr 10             # lr 2
    stw 0,36(1)         # r0 2
    bl never_returns    # 1

saves_in_each_branch:
    stwu 1,-16(1)       # lr 1
    mflr 0              # lr 2
    beq 1f              # lr 2
    stw 0,20(1)         # lr 2
    bl never_returns    # 1
1:  stw 0,20(1)         # lr 1? / lr 2
    bl never_returns    # 1

setjmp:
    mflr 0              # lr 1
    stw 0,4(3)          # lr 1
    blr                 # lr 1

longjmp:
    lwz 5,4(3)          # lr 1? / lr 1
    lwz 1,0(3)          # lr 1? / lr 1
    mtlr 5              # 2?
    blr                 # 2?

tail_call_through_pointer:
    stwu 1,-16(1)       # lr 1
    mflr 0              # lr 2
    stw 0,20(1)         # lr 2
    bl leaf             # 1
    lwz 0,20(1)         # lr 0? / 1
    mtctr 3             # lr 0? / 1
    addi 1,1,16         # lr 0? / 1
    mtlr 0              # lr 0? / 0
    bctr                # lr 1? / lr 1

array_of_variable_length:
    stwu 1,-32(1)       # lr 1
    mr 9,1              # lr 2
    lwz 10,0(1)         # lr 2
    stwux 10,1,3        # lr 2
    stw 10,0(9)         # lr 2
    mr 1,9              # lr 2
    addi 1,1,32         # lr 2
    blr                 # lr 1

main_loop:
    stwu 1,-16(1)       # lr 1
    mflr 0              # lr 2
    stw 0,20(1)         # lr 2
    bl leaf             # 1
    b 2f                # lr 1? / 1
1:  addi 3,3,1          # lr 1? / 1
2:  cmpwi 3,0           # lr 1? / 1
    bne 1b              # lr 1? / 1
    b 2b                # lr 1? / 1

never_returns:
    addi 3,3,1          # lr 1? / lr 1
    b never_returns     # lr 1? / lr 1

framed_and_never_returns:
    stwu 1,-16(1)       # lr 1
1:  stw 3,8(1)          # lr 1? / lr 2
    b 1b                # lr 1? / lr 2

after_a_call_or_a_case:
    beq 2f              # lr 1
    mtctr 3             # lr 1? / lr 1
    bctr                # lr 1? / lr 1
2:  stwu 1,-16(1)       # lr 1
    mflr 0              # lr 2
    stw 0,20(1)         # lr 2
    bl leaf             # 1
1:  b 1b                # lr 1?

destroys_its_return_address:
    stwu 1,-16(1)       # lr 1
    bcl 20,31,1f        # lr 1? / lr 2
1:  mflr 30             # 1?
2:  b 2b                # 1?
