# The appends of Intel's mutable lists. Their header is in the driver's source, and in no package.
---
type: handle
class: zexCommandList
name: zex_label_handle_t
---
type: handle
class: zexCommandList
name: zex_variable_handle_t
---
type: enum
class: zexCommandList
name: zex_operand_flags_t
prefix: ZEX_OPERAND_FLAG_
etors:
  - name: USES_VARIABLE
  - name: JUMP_ON_CLEAR
---
type: struct
class: zexCommandList
name: zex_operand_desc_t
base: ze_base_desc_t
members:
  - { type: void*, name: memory }
  - { type: size_t, name: offset }
  - { type: uint32_t, name: size }
  - { type: zex_operand_flags_t, name: flags }
---
# An enum in C, whose names say no more than its numbers.
type: typedef
class: zexCommandList
name: zex_mcl_alu_reg_t
value: uint32_t
---
type: opaque
class: zexCommandList
name: zex_mcl_alu_operation_t
---
type: function
class: zexCommandList
name: AppendVariableLaunchKernel
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: ze_kernel_handle_t, name: hKernel }
  - { type: zex_variable_handle_t, name: hGroupCountVariable }
  - { type: ze_event_handle_t, name: hSignalEvent, desc: "[in][optional]" }
  - { type: uint32_t, name: numWaitEvents }
  - { type: ze_event_handle_t*, name: phWaitEvents, desc: "[in][optional][range(0, numWaitEvents)]" }
---
type: function
class: zexCommandList
name: AppendJump
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: zex_label_handle_t, name: hLabel }
  - { type: zex_operand_desc_t*, name: pCondition, desc: "[in][optional]" }
---
type: function
class: zexCommandList
name: AppendLoadRegVariable
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: zex_mcl_alu_reg_t, name: reg }
  - { type: zex_variable_handle_t, name: hVariable }
---
type: function
class: zexCommandList
name: AppendStoreRegVariable
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: zex_mcl_alu_reg_t, name: reg }
  - { type: zex_variable_handle_t, name: hVariable }
---
type: function
class: zexCommandList
name: AppendMILoadRegReg
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: zex_mcl_alu_reg_t, name: destination }
  - { type: zex_mcl_alu_reg_t, name: source }
---
type: function
class: zexCommandList
name: AppendMILoadRegMem
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: zex_mcl_alu_reg_t, name: reg }
  - { type: uint64_t, name: address }
---
type: function
class: zexCommandList
name: AppendMILoadRegImm
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: zex_mcl_alu_reg_t, name: destination }
  - { type: uint32_t, name: val }
---
type: function
class: zexCommandList
name: AppendMIStoreRegMem
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: zex_mcl_alu_reg_t, name: reg }
  - { type: uint64_t, name: address }
---
type: function
class: zexCommandList
name: AppendMIMath
params:
  - { type: ze_command_list_handle_t, name: hCommandList }
  - { type: zex_mcl_alu_operation_t*, name: opArray }
  - { type: size_t, name: noOperations }
