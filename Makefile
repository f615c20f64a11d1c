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
BASE := 'setuptools<80' 'packaging>=24' 'numpy<2'
else
VENV := .venv
PYTHON ?= $$(scripts/find-python)
BASE := -e '.[ros]'
endif
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install -qq
OPEN3D_LIBRARIES := libusb-1.0-0 libgl1 libegl1 libx11-6 libgomp1

.PHONY: demo setup test lint ros bench system

demo: setup
	@exec $(BIN)/pcn_ros demo $(ARGS) -- "$$SOURCE"

setup: $(VENV)/.product

test: $(VENV)/.tools
	@command -v chromium >/dev/null || command -v google-chrome >/dev/null || scripts/apt-install chromium \
		|| echo "No Chromium: the browser tests will be skipped."
	PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/python -m pytest $(ARGS)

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
