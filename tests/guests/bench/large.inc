# The two shapes of function in the large program, with a line every few instructions.

	.macro	BEGIN name, line
	.globl	\name
	.type	\name, @function
\name:
	.loc	1 \line
	.endm

	.macro	WORK line
	.irp	step, 1, 2, 4, 3, 7, 5, 8, 6
	.loc	1 (\line + \step)
	addi	4, 4, \step
	xor	5, 5, 4
	add	6, 6, 5
	.endr
	.endm

# Works, calls its helper, and then one of two others, by the lowest bit of its argument.
	.macro	BRANCH name, line, helper, left, right
	BEGIN	\name, \line
	stwu	1, -32(1)
	mflr	0
	stw	31, 28(1)
	mr	31, 3
	stw	0, 36(1)
	WORK	\line
	bl	\helper
	.loc	1 (\line + 9)
	andi.	0, 31, 1
	srwi	3, 31, 1
	bne	1f
	bl	\left
	b	2f
1:	bl	\right
2:	.loc	1 (\line + 12)
	lwz	0, 36(1)
	lwz	31, 28(1)
	mtlr	0
	addi	1, 1, 32
	blr
	.size	\name, . - \name
	.endm

	.macro	LEAF name, line
	BEGIN	\name, \line
	WORK	\line
	blr
	.size	\name, . - \name
	.endm
