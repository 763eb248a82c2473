/* The functions of prelude.h that change stacks. */
__asm__(".pushsection .text\n"
        ".macro save to\n mflr 0\n stw 0,0(\\to)\n stw 1,4(\\to)\n mfcr 0\n stw 0,8(\\to)\n"
        " stmw 14,12(\\to)\n .endm\n"
        ".macro load from\n lwz 0,8(\\from)\n mtcrf 255,0\n lmw 14,12(\\from)\n lwz 0,0(\\from)\n"
        " lwz 1,4(\\from)\n mtlr 0\n .endm\n"
        ".macro begin name\n .globl \\name\n .type \\name,@function\n \\name:\n .endm\n"
        "begin save_context\n save 3\n li 3,0\n blr\n .size save_context,.-save_context\n"
        "begin load_context\n load 3\n li 3,1\n blr\n .size load_context,.-load_context\n"
        "begin swap_context\n save 3\n load 4\n blr\n .size swap_context,.-swap_context\n"
        ".popsection\n");
