"""Starts, drives and controls runs, and delivers their results."""
