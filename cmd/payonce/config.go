package main

const configFlag = "config"
