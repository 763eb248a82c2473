<?xml version="1.0" encoding="iso-8859-1"?>
<!DOCTYPE library SYSTEM "library.dtd">
<library name="hieronymus" basename="HieronymusBase" openname="hieronymus.library">
	<include>exec/types.h</include>
	<include>dos/dos.h</include>
	<include>hieronymus.h</include>
	<interface name="main" version="1.0" struct="HieronymusIFace" prefix="_Hieronymus_" asmprefix="IHieronymus" global="IHieronymus">
		<method name="Obtain" result="uint32"/>
		<method name="Release" result="uint32"/>
		<method name="Expunge" result="void" status="unimplemented"/>
		<method name="Clone" result="struct Interface *" status="unimplemented"/>
		<method name="BeginZone" result="void">
			<arg name="name" type="CONST_STRPTR"/>
		</method>
		<method name="EndZone" result="void"/>
		<method name="BeginZoneCopy" result="void">
			<arg name="name" type="CONST_STRPTR"/>
		</method>
		<method name="ResetZones" result="void"/>
		<method name="GetZone" result="int32">
			<arg name="index" type="uint32"/>
			<arg name="zone" type="struct HieroZone *"/>
			<arg name="size" type="uint32"/>
		</method>
		<method name="PrintZones" result="int32">
			<arg name="file" type="BPTR"/>
		</method>
		<method name="SaveZones" result="int32">
			<arg name="path" type="CONST_STRPTR"/>
		</method>
		<method name="SetMark" result="void">
			<arg name="text" type="CONST_STRPTR"/>
		</method>
		<method name="EndFrame" result="void"/>
		<method name="PauseProfile" result="void"/>
		<method name="ResumeProfile" result="void"/>
		<method name="OpenCounters" result="int32">
			<arg name="events" type="CONST_STRPTR"/>
			<arg name="flags" type="uint32"/>
		</method>
		<method name="CloseCounters" result="void"/>
		<method name="StartCounters" result="void"/>
		<method name="StopCounters" result="void"/>
		<method name="ResetCounters" result="void"/>
		<method name="ReadCounters" result="int32">
			<arg name="values" type="uint64 *"/>
			<arg name="count" type="uint32"/>
		</method>
		<method name="AccumulateCounters" result="int32">
			<arg name="values" type="uint64 *"/>
			<arg name="count" type="uint32"/>
		</method>
		<method name="ErrorText" result="CONST_STRPTR">
			<arg name="error" type="int32"/>
		</method>
		<method name="GetZoneDepth" result="uint32"/>
		<method name="UnwindZones" result="void">
			<arg name="depth" type="uint32"/>
		</method>
	</interface>
</library>
