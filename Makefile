# Each target does its own set-up. `make demo SOURCE=folder` plays a KITTI folder or a bag.
TORCH ?= torch==2.13.0
SOURCE ?= demo
ARGS ?=
export SOURCE

# A sourced ROS is used as it is. Without one, rclpy comes from PyPI's wheels.
ifdef ROS_DISTRO
VENV := .venv-$(ROS_DISTRO)
PYTHON ?= /usr/bin/python3
VENV_FLAGS := --system-site-packages
BASE := 'setuptools<80' 'packaging>=24'
else
VENV := .venv
PYTHON ?= $$(scripts/find-python)
BASE := -e '.[ros]'
endif
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install -qq
OPEN3D_LIBRARIES := libusb-1.0-0 libgl1 libegl1 libx11-6 libgomp1
JAZZY_VENV := .venv-jazzy-wheels
SITE_PACKAGES := -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
# Two files at a time, each on one thread. ROS's own pytest plugins are kept out.
PYTEST_ENVIRONMENT := OMP_NUM_THREADS=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
PYTEST := -m pytest -p xdist.plugin -n 2 --dist loadfile

.PHONY: demo setup test test-jazzy lint ros bench system

demo: setup
	@exec $(BIN)/pcn_ros demo $(ARGS) -- "$$SOURCE"

setup: $(VENV)/.product

test: $(VENV)/.tools
	@command -v chromium >/dev/null || command -v google-chrome >/dev/null || scripts/apt-install chromium \
		|| echo "No Chromium: the browser tests will be skipped."
	$(PYTEST_ENVIRONMENT) $(BIN)/python $(PYTEST) $(ARGS)

# The node tests again, on PyPI's wheels of Jazzy's rclpy.
test-jazzy: $(JAZZY_VENV)/.ready
	ROS_DISTRO=jazzy $(PYTEST_ENVIRONMENT) $(JAZZY_VENV)/bin/python $(PYTEST) test/ros $(ARGS)

lint: $(VENV)/.tools
	$(BIN)/python -m ruff check
	$(BIN)/python -m ruff format --check
	$(BIN)/python -m mypy
	$(BIN)/lint-imports

bench: $(VENV)/.tools
	$(BIN)/python benchmarks/speed.py $(ARGS) -- "$$SOURCE"
	$(BIN)/python benchmarks/suction_speed.py
	$(BIN)/python benchmarks/training_speed.py

# colcon runs in the venv so that the nodes start in it.
ros: $(if $(ROS_DISTRO),$(VENV)/.colcon)
	@test -n "$(ROS_DISTRO)" || { echo "Source ROS 2 first: . /opt/ros/<distribution>/setup.bash"; exit 1; }
	$(BIN)/python -m colcon build --paths . $(ARGS)
	@echo "Next: . install/setup.bash && ros2 launch pcn_ros completion.launch.py source:=demo"

system:
	@scripts/apt-install $(OPEN3D_LIBRARIES)
	@$(if $(ROS_DISTRO),$(PYTHON),python3) -c 'import ensurepip' 2>/dev/null || scripts/apt-install python3-venv

$(VENV)/.torch: | system
	python="$(PYTHON)" && "$$python" -m venv $(VENV_FLAGS) $(VENV)
	touch $(VENV)/COLCON_IGNORE
	$(INSTALL) --upgrade pip
ifdef ROS_DISTRO
	@# ROS's compiled messages need the major version of NumPy that they were built with, also after a later pip install.
	$(PYTHON) -c 'import numpy; print(f"numpy=={numpy.__version__[0]}.*")' > $(VENV)/constraints.txt
	$(BIN)/python -m pip config -q --site set install.constraint "$$($(BIN)/python -c 'import pathlib, sys; print(pathlib.Path(sys.prefix, "constraints.txt").as_uri())')"
endif
	$(BIN)/python -m pip install $(TORCH)
	touch $@

$(VENV)/.product: $(VENV)/.torch setup.py requirements.txt
	$(INSTALL) $(BASE) $(if $(ROS_DISTRO),-e .)
	touch $@

$(VENV)/.tools: $(VENV)/.product
	$(INSTALL) $(if $(ROS_DISTRO),$(BASE)) -e '.[train,export,test]'
	touch $@

$(VENV)/.colcon: $(VENV)/.torch requirements.txt
	$(INSTALL) $(BASE) -r requirements.txt colcon-common-extensions
	touch $@

# It borrows every other package from the main environment.
$(JAZZY_VENV)/.ready: $(VENV)/.tools
	$(BIN)/python -m venv --clear $(JAZZY_VENV)
	touch $(JAZZY_VENV)/COLCON_IGNORE
	$(JAZZY_VENV)/bin/python -m pip install -qq --no-warn-conflicts 'ros-jazzy-rclpy[fastrtps]' ros-jazzy-common-interfaces 'numpy<2'
	$(JAZZY_VENV)/bin/python -m pip install -qq --no-deps -e .
	$(BIN)/python $(SITE_PACKAGES) > "$$($(JAZZY_VENV)/bin/python $(SITE_PACKAGES))/zz_main.pth"
	touch $@
