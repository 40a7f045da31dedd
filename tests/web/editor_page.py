"""Runs `lumel view`, and works its page in Chromium as a designer would: by mouse, keys and looking."""
import json
import math
import os
import shutil
import signal
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
import OpenImageIO
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

import programs
from browser import chromium_command
from builder import UP, unit
from decoders import from_srgb
from programs import TIMEOUT, options

HALF_FIELD = math.radians(30)
HANDLE_SHARE = 0.07  # of the view's height: from the selection's middle to a place on an arrow


def start_chromium(width=900, height=560):
    settings = webdriver.ChromeOptions()
    settings.binary_location, *flags = chromium_command()
    for flag in flags:
        settings.add_argument(flag)
    settings.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=settings)
    driver.set_script_timeout(TIMEOUT)
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                           {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
    return driver


@contextmanager
def viewing(lumel, operand, **settings):
    """Yields what `lumel view` prints, with its `pid`. Ctrl-C must then end it cleanly."""
    with lumel.start("view", operand, "--json", *options(**settings)) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            yield json.loads(line) | {"pid": process.pid}
        finally:
            os.kill(process.pid, signal.SIGINT)
            try:
                _, messages = process.communicate(timeout=TIMEOUT)
            finally:
                process.kill()
    assert process.returncode == 0, messages


eventually = partial(programs.eventually, pause=0.05)  # each look costs the browser some work


class Picture:
    """The viewport at one moment, in linear light."""

    def __init__(self, page, pixels):
        self.page, self.pixels, self.canvas = page, pixels, page.canvas

    def at(self, point, reach=2):
        """The mean colour in a square about a point of the scene, which may cut through pixels."""
        place = self.page.project(point, self.canvas)
        across, down = (np.clip(reach + 1 - np.abs(np.arange(count) + 0.5 - middle), 0, 1)
                        for count, middle in zip(self.pixels.shape[1::-1], place))
        return across @ np.tensordot(down, self.pixels, 1) / (across.sum() * down.sum())


class Page:
    """`eye` and `target` are those that `lumel view` was given."""

    def __init__(self, driver, url, folder, eye=None, target=None):
        self.driver, self.folder, self.eye, self.target = driver, folder, eye, target
        driver.get("about:blank")
        driver.get_log("browser")
        driver.get(url)

    def errors(self):
        """What went wrong in scripts and shaders since the last call."""
        entries = [entry for entry in self.driver.get_log("browser") if entry["source"] != "network"]
        return [entry["message"] for entry in entries
                if entry["level"] == "SEVERE" or "GL_INVALID" in entry["message"]]

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)", selector)

    def wait_for_text(self, selector, text):
        eventually(lambda: text in "\n".join(self.texts(selector)), f"{selector} shows {text}")

    def control(self, label):
        selector = f':is(button, input, select)[aria-label="{label}"]'
        return eventually(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector), label)[-1]

    def values(self, *labels):
        return [self.control(label).get_property("value") for label in labels]

    def grip(self, label):
        """Where the unit or axis of a number is in the window."""
        grip = self.control(label).find_element(By.XPATH, "following-sibling::span")
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", grip)
        box = grip.rect
        return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])

    def figure(self, label):
        return "".join(self.texts(f'output[aria-label="{label}"]'))

    def next_frames(self):
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def settle(self, quality="Final"):
        """Waits until the page shows the light of all its edits."""
        self.next_frames()
        eventually(lambda: self.figure("Quality") == quality, quality)
        self.next_frames()

    def click(self, label):
        self.control(label).click()
        self.next_frames()

    def fill(self, label, text):
        self.control(label).click()
        actions = ActionChains(self.driver).key_down(Keys.CONTROL).send_keys("a").key_up(Keys.CONTROL)
        actions.send_keys(Keys.BACKSPACE, str(text), Keys.ENTER).perform()
        self.next_frames()

    def choose(self, label, value):
        Select(self.control(label)).select_by_value(value)
        self.next_frames()

    def paint(self, label, color):
        """The colour picker is the system's, so its events stand in for it."""
        self.driver.execute_script("""arguments[0].value = arguments[1];
            for (const type of ['input', 'change']) arguments[0].dispatchEvent(new Event(type))""",
                                   self.control(label), color)

    def press(self, key, *modifiers):
        self.driver.execute_script("document.querySelector('canvas').focus()")
        self.type(key, *modifiers)

    def type(self, key, *modifiers):
        """Into whatever has the focus."""
        actions = ActionChains(self.driver)
        for modifier in modifiers:
            actions.key_down(modifier)
        actions.send_keys(key)
        for modifier in modifiers:
            actions.key_up(modifier)
        actions.perform()
        self.next_frames()

    def select(self, name, modifier=None):
        """In the outliner."""
        self.wait_for_text(".line .name", name)
        line = self.driver.find_elements(By.CSS_SELECTOR, ".line")[self.texts(".line .name").index(name)]
        if modifier:
            ActionChains(self.driver, duration=0).key_down(modifier).click(line).key_up(modifier).perform()
        else:
            line.click()
        self.next_frames()

    @property
    def canvas(self):
        return self.driver.find_element(By.TAG_NAME, "canvas").rect

    def project(self, point, canvas=None):
        """Where a point of the scene is in the window."""
        forward = unit(np.subtract(self.target, self.eye))
        right = unit(np.cross(forward, UP))
        x, y, depth = np.array([right, np.cross(right, forward), forward]) @ np.subtract(point, self.eye)
        box = canvas or self.canvas
        middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
        return middle + np.array([x, -y]) / depth / math.tan(HALF_FIELD) * box["height"] / 2

    def drag(self, start, *places, button=0, cancels=False):
        """In the window's pixels. With no more places, a click."""
        actions = ActionChains(self.driver, duration=0)
        mouse = actions.w3c_actions.pointer_action
        mouse.move_to_location(*start).pointer_down(button)
        for place in places:
            mouse.move_to_location(*place)
        if cancels:
            actions.perform()
            self.type(Keys.ESCAPE)
        mouse.pointer_up(button)
        actions.perform()
        self.next_frames()

    def pick(self, point):
        self.drag(self.project(point))

    def drag_arrow(self, middle, motion, steps=4):
        """Drags the selection, whose middle is given, by the arrow of the positive axis along `motion`."""
        depth = np.linalg.norm(np.subtract(middle, self.eye))
        grip = middle + unit(np.abs(motion)) * HANDLE_SHARE * 2 * math.tan(HALF_FIELD) * depth
        self.drag(*(self.project(grip + np.multiply(motion, step / steps)) for step in range(steps + 1)))

    def picture(self):
        path = str(self.folder / f"window-{time.monotonic_ns()}.png")
        self.driver.save_screenshot(path)
        return Picture(self, from_srgb(OpenImageIO.ImageBuf(path).get_pixels(OpenImageIO.FLOAT)[..., :3]))

    def close(self):
        errors = self.errors()
        self.driver.get("about:blank")
        assert not errors
